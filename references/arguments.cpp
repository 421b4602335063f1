#include "references/arguments.hpp"

#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "harness/case/data.hpp"
#include "harness/case/numeric.hpp"
#include "harness/check/strided.hpp"
#include "references/conversions.hpp"

namespace wavecheck::references {
namespace {

/// int64 arithmetic wraps in libtorch, as the counters' own does.
at::Tensor counters_of(const std::vector<std::uint64_t>& weights, const Coordinates& where) {
  at::Tensor counters = at::zeros({}, at::kLong);
  for (std::size_t axis = 0; axis < where.size(); ++axis) {
    counters = counters + where[axis] * static_cast<std::int64_t>(weights[axis]);
  }
  return counters.contiguous();
}

std::span<const std::uint64_t> span_of(const at::Tensor& counters) {
  return {static_cast<const std::uint64_t*>(counters.data_ptr()),
          static_cast<std::size_t>(counters.numel())};
}

bool row_is_finite(const TensorData& data, const TensorSpec& spec, std::uint64_t first) {
  std::vector<std::uint64_t> counters(spec.shape.back());
  for (std::size_t i = 0; i < counters.size(); ++i) counters[i] = first + i * data.weights().back();
  HostTensor row(spec.dtype, {spec.shape.back()});
  data.generate(counters, row.bytes.data());
  return std::ranges::all_of(row.widened(), [](double value) { return std::isfinite(value); });
}

/// The shape of `count` coordinates that vary along one axis of a box.
Integers along_axis(std::int64_t count, std::size_t axis, std::size_t rank) {
  Integers shape(rank, 1);
  shape[axis] = count;
  return shape;
}

}  // namespace

at::Tensor Arguments::converted(const at::Tensor& stored) const {
  return raw_ ? stored : stored.to(stored.is_floating_point() ? at::kDouble : at::kLong);
}

at::Tensor Arguments::some_of(std::int64_t extent, std::int64_t count) const {
  const Integers chosen = wavecheck::some_of(extent, count, subject().data_seed);
  return torch_copy(chosen.data(), {std::ssize(chosen)}, DType::i64);
}

at::Tensor& Arguments::tensor(const std::string& name) {
  at::Tensor& known = tensors_[name];
  if (known.defined()) return known;
  if (reads_ != nullptr)
    (*reads_)[name] = consecutive(0, element_count(subject().tensor(name).shape));
  const auto convert = [&](const HostTensor& host) {
    if (raw_ || !at::isFloatingType(scalar_type(host.dtype))) return converted(torch_copy(host));
    at::Tensor wide = at::empty(host.shape, at::kDouble);
    widen(host.bytes.data(), host.dtype, {wide.mutable_data_ptr<double>(), host.count()});
    return wide;
  };
  known = inputs_ != nullptr
              ? convert(inputs_->at(name))
              : convert(TensorData(subject(), question_.signature.tensor(name)).whole());
  return known;
}

at::Tensor Arguments::at(const std::string& name, const Coordinates& where) {
  if (inputs_ != nullptr) return gather(tensor(name), where);
  const TensorData data(subject(), question_.signature.tensor(name));
  if (reads_ != nullptr) {
    const at::Tensor places = counters_of(row_major_weights(subject().tensor(name).shape), where);
    std::ranges::copy(span_of(places), std::back_inserter((*reads_)[name]));
  }
  const at::Tensor counters = counters_of(data.weights(), where);
  const at::Tensor stored = at::empty(counters.sizes(), scalar_type(subject().tensor(name).dtype));
  data.generate(span_of(counters), static_cast<std::byte*>(stored.data_ptr()));
  return converted(stored);
}

at::Tensor Arguments::at_flat(const std::string& name, at::Tensor places) {
  if (inputs_ != nullptr) return gather(tensor(name).flatten(), {places});
  const Integers& shape = subject().tensor(name).shape;
  Coordinates where(shape.size());
  for (std::size_t axis = shape.size(); --axis > 0;) {
    const at::Tensor outer = places.div(shape[axis], "trunc");
    where[axis] = places.sub(outer, shape[axis]);
    places = outer;
  }
  where.front() = places;
  return at(name, where);
}

bool Arguments::may_be_nonfinite(const std::string& name) {
  if (inputs_ == nullptr) return subject().values == ValueMode::nonfinite;
  return !std::isfinite(tensor(name).detach().sum().item<double>());
}

at::Tensor Arguments::finite_rows(const std::string& name, const Coordinates& rows) {
  // A sum of zeros, unless an infinity or a NaN has made one of them NaN.
  if (inputs_ != nullptr) return gather((tensor(name).detach() * 0).sum(-1) == 0, rows);
  if (subject().values != ValueMode::nonfinite) return at::ones({}, at::kBool);
  const TensorData data(subject(), question_.signature.tensor(name));
  const at::Tensor counters = counters_of(data.weights(), rows);
  const at::Tensor finite = at::empty(counters.sizes(), at::kBool);
  std::unordered_map<std::uint64_t, bool> known;
  bool* answer = finite.data_ptr<bool>();
  for (const std::uint64_t first : span_of(counters)) {
    const auto [entry, is_new] = known.try_emplace(first);
    if (is_new) entry->second = row_is_finite(data, subject().tensor(name), first);
    *answer++ = entry->second;
  }
  return finite;
}

Coordinates coordinates_of(const Selection& selection) {
  Coordinates where;
  for (const Integers& along : selection.along) {
    const Integers shape = selection.is_box
                               ? along_axis(std::ssize(along), where.size(), selection.along.size())
                               : Integers{std::ssize(along)};
    where.push_back(torch_copy(along.data(), shape, DType::i64));
  }
  return where;
}

Coordinates coordinates_of(const Integers& shape) {
  Coordinates where;
  for (const std::int64_t extent : shape) {
    where.push_back(at::empty(along_axis(extent, where.size(), shape.size()), at::kLong));
    auto* first = where.back().mutable_data_ptr<std::int64_t>();
    std::iota(first, first + extent, std::int64_t{0});
  }
  return where;
}

}  // namespace wavecheck::references
