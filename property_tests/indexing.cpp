// dst[indices] += values. `n` is the shape of dst, and the axes in `indexed` each have an index
// tensor of shape `m`. A row is one choice of coordinates on those axes.
//
// The bit masks `index_ones` and `values_ones` turn extents into 1, to be broadcast, and `squeeze`
// then drops leading axes of extent 1. `targets` is how many rows the indices name at random: 1
// sends all to one row, and 0 names no row twice while there are others.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/check/properties/laws.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

using Kind = Attribute::Kind;

constexpr std::int64_t kMostAxes = 4;
constexpr std::int64_t kMostIndexAxes = 2;

std::string index_name(std::int64_t axis) {
  return "index" + std::to_string(axis);
}

Integers broadcast_from(Integers shape, std::int64_t ones, const Case& subject) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((ones >> axis & 1) != 0) shape[axis] = 1;
  }
  while (subject.integer("squeeze") != 0 && !shape.empty() && shape.front() == 1)
    shape.erase(shape.begin());
  return shape;
}

/// The extents of dst on the axes that are indexed, or on the others.
Integers extents(const Case& subject, bool indexed) {
  Integers result;
  const Integers& n = subject.list("n");
  for (std::int64_t axis = 0; axis < std::ssize(n); ++axis) {
    if (contains(subject.list("indexed"), axis) == indexed) result.push_back(n[axis]);
  }
  return result;
}

std::optional<Integers> index_shape(const Case& subject, std::int64_t axis) {
  if (!contains(subject.list("indexed"), axis)) return std::nullopt;
  if (element_count(extents(subject, true)) == 0) return Integers{0};  // There is no row to name.
  return broadcast_from(subject.list("m"), subject.integer("index_ones") >> (kMostIndexAxes * axis),
                        subject);
}

/// The shape that the index tensors broadcast to.
Integers indices_shape(const Case& subject) {
  Integers shape;
  for (const std::int64_t axis : subject.list("indexed")) {
    const Integers own = index_shape(subject, axis).value_or(Integers{});
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    std::transform(own.rbegin(), own.rend(), shape.rbegin(), shape.rbegin(),
                   [](auto a, auto b) { return a == 1 ? b : a; });
  }
  return shape;
}

/// The indices take the place of adjacent indexed axes, and otherwise come first.
std::int64_t axes_before_indices(const Case& subject) {
  const Integers& axes = subject.list("indexed");
  return !axes.empty() && axes.back() - axes.front() + 1 == std::ssize(axes) ? axes.front() : 0;
}

/// The shape of dst[indices], for indices of that shape.
Integers indexed_shape(const Case& subject, const Integers& indices) {
  Integers shape = extents(subject, false);
  shape.insert(shape.begin() + axes_before_indices(subject), indices.begin(), indices.end());
  return shape;
}

/// The coordinate on `axis` of the row that each position names.
std::function<std::int64_t(std::uint64_t)> index_elements(const Case& subject, std::int64_t axis) {
  const Integers sizes = extents(subject, true);
  const auto own = sizes.begin() + (std::ranges::find(subject.list("indexed"), axis) -
                                    subject.list("indexed").begin());
  const std::uint64_t rows = std::max<std::int64_t>(element_count(sizes), 1);
  // A step that shares no factor with the row count visits every row before it repeats one.
  std::uint64_t step = mix(subject.data_seed, 0) % std::min<std::uint64_t>(rows, 1U << 30U) + 1;
  while (std::gcd(step, rows) != 1) ++step;
  const std::uint64_t key = mix(subject.data_seed, 1);
  return [=, first = key % rows, extent = *own, is_alone = sizes.size() == 1,
          inner = element_count({own + 1, sizes.end()}), targets = subject.integer("targets"),
          negative = subject.integer("negative")](std::uint64_t position) {
    const std::uint64_t random = mix(key, position);
    const std::uint64_t row = ((targets == 0 ? position : random % targets) * step + first) % rows;
    const auto index = static_cast<std::int64_t>(is_alone ? row : row / inner % extent);
    return negative != 0 && mix(random, axis) % 2 == 0 ? index - extent : index;
  };
}

Attribute ones(std::string name, std::int64_t bits) {
  return {.name = std::move(name),
          .kind = Kind::integer,
          .choices = {0L, 0L, 0L, 0L, 0L, 0L, 1L, 2L, 6L, (1L << bits) - 1},
          .magnitude = (1L << bits) - 1,
          .timed = Attribute::Timed::plain};
}

Signature signature() {
  Signature result{
      .name = "index_put_accumulate",
      .summary = "index_put_accumulate(dst, indices, values): dst[indices] += values, in place.",
      .dims = {{.name = "n",
                .grows = true,
                .entries = Interval{1, kMostAxes},
                .typical = Interval{32, 8192},
                .typical_entries = Interval{2, 2}},
               // PyTorch on ROCm changes kernels at 200,000 indices.
               {.name = "m",
                .grows = true,
                .entries = Interval{0, kMostIndexAxes},
                .landmarks = {199999, 200000, 200001},
                .typical = Interval{256, 1 << 20},
                .typical_entries = Interval{1, 1},
                .oversized_most = INT32_MAX}},
      .types = {{"T", {DType::f32, DType::f16, DType::bf16}},
                {"EvenIndex", {DType::i64, DType::i32}},
                {"OddIndex", {DType::i64, DType::i32}}},
      .attributes =
          {{.name = "indexed", .kind = Kind::axis_set, .of = "n", .timed = Attribute::Timed::plain},
           ones("index_ones", kMostAxes * kMostIndexAxes),
           ones("values_ones", kMostAxes + kMostIndexAxes - 1),
           {.name = "squeeze", .kind = Kind::integer, .choices = {0L, 1L}, .magnitude = 1},
           {.name = "negative", .kind = Kind::integer, .choices = {0L, 1L}, .magnitude = 1},
           {.name = "targets",
            .kind = Kind::integer,
            .choices = {0L, 1L, 2L, 7L, 100L, 1L << 20},
            .magnitude = 1L << 20,
            .timed = Attribute::Timed::varied}},
      .tensors = {{"dst", "T", {"n"}}},
      .results = {{.name = "y", .type = "T", .shape = {"n"}, .of = "dst", .may_be_new = true}},
      .limits = {{"len(n)", kMostAxes}, {"len(m)", kMostIndexAxes}, {"max(n)", INT32_MAX}},
      .streams = false,
      .work = [](const Case& c) { return element_count(indexed_shape(c, indices_shape(c))); },
  };
  for (std::int64_t axis = 0; axis < kMostAxes; ++axis) {
    result.tensors.push_back(
        {.name = index_name(axis),
         .type = axis % 2 == 0 ? "EvenIndex" : "OddIndex",
         .shape = {},
         .fill = Fill::computed,
         .shape_from = [axis](const Case& c) { return index_shape(c, axis); },
         .elements = [axis](const Case& c) { return index_elements(c, axis); }});
  }
  result.tensors.push_back(
      {.name = "values", .type = "T", .shape = {}, .shape_from = [](const Case& c) {
         return broadcast_from(indexed_shape(c, indices_shape(c)), c.integer("values_ones"), c);
       }});
  return result;
}

/// Puts one index just out of range, on either side, or out by a multiple of 2^32.
bool spoil_an_index(const Case& subject, HostTensors& inputs) {
  if (element_count(indices_shape(subject)) == 0) return false;
  const Integers& axes = subject.list("indexed");
  const std::int64_t axis = axes[mix(subject.data_seed, 2) % axes.size()];
  HostTensor& index = inputs.at(index_name(axis));
  const auto extent = static_cast<double>(subject.list("n")[axis]);
  const std::array strays{extent, -extent - 1, index.dtype == DType::i64 ? 0x1p32 : -0x1p31};
  std::vector<double> values = index.widened();
  values[mix(subject.data_seed, 3) % values.size()] =
      strays.at(mix(subject.data_seed, 4) % strays.size());
  index = {index.dtype, index.shape, values};
  return true;
}

std::vector<double> broadcast_to(const HostTensor& tensor, const Integers& shape) {
  Integers indices{0};
  const Integers strides = dense_strides(tensor.shape);
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    const bool varies = back <= strides.size() && tensor.shape.end()[-back] > 1;
    const std::size_t inner = indices.size();
    indices.resize(inner * shape.end()[-back]);
    for (std::size_t i = inner; i < indices.size(); ++i)
      indices[i] = indices[i - inner] + (varies ? strides.end()[-back] : 0);
  }
  return tensor.gathered(indices, shape).widened();
}

/// The item is the row that one position names. Its values keep their order; a third of the others
/// are dropped, and the rest come in reverse.
std::optional<Rebatched> rebatch(const Signature& signature, const Case& subject,
                                 const HostTensors& inputs, bool nan) {
  if (work_of(signature, subject) == 0) return std::nullopt;
  const Integers& n = subject.list("n");
  const Integers positions = indices_shape(subject);
  const std::int64_t count = element_count(positions);
  const std::size_t chosen = mix(subject.data_seed, 5) % count;

  std::map<std::int64_t, std::vector<double>> indices;
  std::vector<bool> is_own(count, true);
  Integers row = consecutive(0, element_count(n));
  const Integers strides = dense_strides(n);
  for (const std::int64_t axis : subject.list("indexed")) {
    const auto& along = indices[axis] = broadcast_to(inputs.at(index_name(axis)), positions);
    const auto coordinate = [&](std::size_t at) {
      return (static_cast<std::int64_t>(along[at]) + n[axis]) % n[axis];
    };
    for (std::int64_t at = 0; at < count; ++at)
      is_own[at] = is_own[at] && coordinate(at) == coordinate(chosen);
    std::erase_if(row, [&](std::int64_t element) {
      return element / strides[axis] % n[axis] != coordinate(chosen);
    });
  }
  Integers order;
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t mirrored = count - 1 - at;
    if (!is_own[mirrored] && at % 3 != 2) order.push_back(mirrored);
    if (is_own[at]) order.push_back(at);
  }

  Rebatched other{with_dense_layouts(subject), {{"dst", inputs.at("dst")}}, {{"y", {row, row}}}};
  if (nan) {
    HostTensor& dst = other.inputs["dst"];
    const std::vector<double> before = dst.widened();
    std::vector<double> after(before.size(), NAN);
    for (const std::int64_t element : row) after[element] = before[element];
    dst = {dst.dtype, dst.shape, after};
  }
  other.subject.dims["m"] = Integers{std::ssize(order)};
  for (const char* name : {"index_ones", "values_ones", "squeeze"})
    other.subject.attributes[name] = 0L;
  other.subject = settle(signature, other.subject);
  for (const auto& [axis, along] : indices) {
    const HostTensor all(inputs.at(index_name(axis)).dtype, {count}, along);
    other.inputs[index_name(axis)] = all.gathered(order, {std::ssize(order)});
  }
  const std::vector<double> all =
      broadcast_to(inputs.at("values"), indexed_shape(subject, positions));
  const Integers shape = indexed_shape(subject, {count});
  const std::int64_t inner =
      element_count({shape.begin() + axes_before_indices(subject) + 1, shape.end()});
  std::vector<double> values;
  for (std::int64_t start = 0; start < std::ssize(all); start += count * inner) {
    for (const std::int64_t at : order) {
      for (std::int64_t i = 0; i < inner; ++i)
        values.push_back(nan && !is_own[at] ? NAN : all[start + at * inner + i]);
    }
  }
  other.inputs["values"] = {inputs.at("values").dtype, other.subject.tensor("values").shape,
                            values};
  return other;
}

const OperatorRegistration kIndexPut({signature(),
                                      index_put_reference(),
                                      {refusal_law(spoil_an_index,
                                                   {"out of range", "out of bounds"})},
                                      rebatch});

}  // namespace
}  // namespace wavecheck
