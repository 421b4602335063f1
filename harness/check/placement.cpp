#include "harness/check/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "harness/base/errors.hpp"
#include "harness/check/pipeline.hpp"

namespace wavecheck {
namespace {

/// On each side of a tensor, where the device checks no bounds. It holds a block's worth of 4-byte
/// overrun and keeps the allocation's alignment.
constexpr std::size_t kGuardBytes = 4096;
/// Large enough to amortise a transfer, and small enough to stay in cache.
constexpr std::size_t kPieceBytes = std::size_t{4} << 20U;
/// No ordinary or sparse tensor has more, and their cases leave no core idle.
constexpr std::size_t kFewPieces = 64;
/// So many bytes take about as long to make and send as a transfer takes to start.
constexpr std::size_t kTransferBytes = std::size_t{16} << 10U;

/// Ascending ranges that hold the elements at these row-major indices.
std::vector<ByteRange> ranges_around(const DeviceTensor& view, Integers places) {
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  for (std::int64_t& place : places) {
    const Integers at = coordinates_of(place, view.shape);
    place = size * std::inner_product(at.begin(), at.end(), view.strides.begin(), std::int64_t{0});
  }
  std::ranges::sort(places);
  std::vector<ByteRange> ranges;
  for (const std::int64_t place : places) {
    const std::size_t offset = view.byte_offset + place;
    if (ranges.empty() || offset > ranges.back().offset + ranges.back().size + kTransferBytes)
      ranges.push_back({offset, 0});
    ranges.back().size = offset + size - ranges.back().offset;
  }
  return ranges;
}

}  // namespace

Contents contents_of(const HostTensor& tensor, const Integers& strides) {
  std::vector<std::uint64_t> weights = row_major_weights(tensor.shape);
  for (std::size_t axis = 0; axis < weights.size(); ++axis) {
    if (strides[axis] == 0) weights[axis] = 0;
  }
  return {weights, [&tensor](const ElementRun& run, std::byte* first) {
            copy_elements(first, run.step, tensor.element(run.key).data(),
                          static_cast<std::int64_t>(run.key_step), run.count,
                          size_of(tensor.dtype));
          }};
}

Contents contents_of(TensorData data, DType dtype) {
  std::vector<std::uint64_t> weights = data.weights();
  return {weights, [data = std::move(data), dtype](const ElementRun& run, std::byte* first) {
            constexpr std::int64_t kBatch = 256;
            std::array<std::uint64_t, kBatch> counters;
            std::array<std::byte, kBatch * size_of(DType::c128)> batch;
            const std::size_t size = size_of(dtype);
            for (std::int64_t done = 0; done < run.count; done += kBatch) {
              const std::int64_t count = std::min(kBatch, run.count - done);
              for (std::int64_t i = 0; i < count; ++i)
                counters[i] = run.key + (done + i) * run.key_step;
              data.generate(std::span(counters).first(count), batch.data());
              copy_elements(first + done * run.step * size, run.step, batch.data(), 1, count, size);
            }
          }};
}

std::vector<ByteRange> pieces_of(const std::vector<ByteRange>& ranges, std::size_t element_bytes) {
  std::vector<ByteRange> pieces;
  for (const ByteRange& range : ranges) {
    const std::size_t end =
        (range.offset + range.size + element_bytes - 1) / element_bytes * element_bytes;
    for (std::size_t at = range.offset / element_bytes * element_bytes; at < end;
         at += kPieceBytes) {
      pieces.push_back({at, std::min(kPieceBytes, end - at)});
    }
  }
  return pieces;
}

Placement::Placement(Device& device, Plan plan, Contents contents)
    : plan_(std::move(plan)), contents_(std::move(contents)) {
  allocate_and_fill(device);
  if (!plan_.watched) return;
  view_.buffer->describe(
      {plan_.role, view_.byte_offset, size_of(view_.dtype), view_.shape, view_.strides});
}

void Placement::allocate_and_fill(Device& device) {
  const std::size_t element_bytes = size_of(plan_.dtype);
  const std::size_t guard = device.info().checks_bounds && plan_.watched ? 0 : kGuardBytes;
  view_ = {nullptr, guard + plan_.offset * element_bytes, plan_.dtype, plan_.shape, plan_.strides};
  const std::size_t size =
      view_.byte_offset + span_of(view_.shape, view_.strides) * element_bytes + guard;

  on_demand_ = plan_.sampled && size > kOnDemandBytes;
  if (on_demand_) {
    const auto filler = [this](std::size_t offset, std::span<std::byte> bytes) {
      std::memset(bytes.data(), std::to_integer<int>(plan_.poison), bytes.size());
      fill(offset, bytes);
    };
    view_.buffer = device.allocate_sampled(size, filler, plan_.name);
    return;
  }
  if (plan_.held && size > kOnDemandBytes) {
    view_.buffer = device.allocate(size, plan_.name);
    hold(size);
    return;
  }
  ranges_ = occupied_ranges(view_);
  if (ranges_.size() > 1) {
    // Each part of a sparse tensor has guards of its own.
    for (ByteRange& range : ranges_) range = {range.offset - guard, range.size + 2 * guard};
    view_.buffer = device.allocate_sparse(size, ranges_, plan_.name);
  } else {
    ranges_ = {{0, size}};
    view_.buffer = device.allocate(size, plan_.name);
  }
  upload(ranges_);
}

void Placement::hold(std::size_t size) {
  view_.buffer->fill(0, size, contents_.needed ? std::byte{0} : plan_.poison);
  if (contents_.needed) {
    ranges_ = ranges_around(view_, std::move(*contents_.needed));
  } else if (!contents_.repeats.empty()) {
    Integers axes = consecutive(0, std::ssize(view_.shape));
    std::erase_if(axes,
                  [&](auto axis) { return view_.shape[axis] == 1 || view_.strides[axis] == 0; });
    std::ranges::sort(axes, std::greater{}, [&](auto axis) { return view_.strides[axis]; });
    spread(axes, view_.byte_offset);
  } else if (contents_.store) {
    upload({{0, size}});
  }
  ranges_.insert(ranges_.end(), {{0, kTransferBytes}, {size - kTransferBytes, kTransferBytes}});
  upload(ranges_);
}

void Placement::spread(std::span<const std::int64_t> axes, std::size_t offset) {
  const std::size_t element_bytes = size_of(view_.dtype);
  if (axes.empty()) return upload({{offset, element_bytes}});
  const std::span inner = axes.subspan(1);
  std::size_t inner_bytes = element_bytes;
  for (const std::int64_t axis : inner)
    inner_bytes += (view_.shape[axis] - 1) * view_.strides[axis] * element_bytes;
  const std::size_t stride = view_.strides[axes.front()] * element_bytes;
  const auto entries = [&](std::int64_t first, std::int64_t count) {
    return ByteRange{offset + first * stride, (count - 1) * stride + inner_bytes};
  };
  const bool is_inner_long =
      inner_bytes > kTransferBytes &&
      std::ranges::any_of(inner, [&](auto axis) { return contents_.repeats[axis].more > 0; });
  const auto make = [&](std::int64_t first, std::int64_t end) {
    if (!is_inner_long && first < end) upload({entries(first, end - first)});
    for (; is_inner_long && first < end; ++first) spread(inner, offset + first * stride);
  };
  const std::int64_t extent = view_.shape[axes.front()];
  const auto [first, period, more] = contents_.repeats[axes.front()];
  if (more == 0) return make(0, extent);
  make(0, first + period);
  make(first + period + more, extent);
  for (std::int64_t done = period; done < period + more; done *= 2) {
    view_.buffer->copy_within(entries(first, std::min(done, period + more - done)),
                              offset + (first + done) * stride);
  }
}

void Placement::upload(const std::vector<ByteRange>& ranges) {
  const std::vector<ByteRange> pieces = pieces_of(ranges, size_of(view_.dtype));
  pipeline(
      pieces.size(), [&](std::size_t i) { return first_contents(pieces[i]); },
      [&](std::size_t i, const std::vector<std::byte>& image) {
        view_.buffer->write(pieces[i].offset, image);
        return true;
      },
      /*in_parallel=*/pieces.size() > kFewPieces && !contents_.needed);
}

std::vector<std::byte> Placement::first_contents(ByteRange piece) const {
  std::vector<std::byte> image(piece.size, plan_.poison);
  fill(piece.offset, image);
  return image;
}

/// Stores the elements, and leaves the gaps as they are.
void Placement::fill(std::size_t offset, std::span<std::byte> bytes) const {
  if (!contents_.store) return;
  walk(view_, contents_.weights, {offset, bytes.size()}, [&](const ElementRun& run) {
    contents_.store(run, &bytes[run.offset * size_of(view_.dtype)]);
  });
}

void Placement::refill() const {
  for (const ByteRange& piece : pieces_of(ranges_, size_of(view_.dtype)))
    view_.buffer->write(piece.offset, first_contents(piece));
}

void Placement::verify(bool even_if_writable) const {
  const std::vector<ByteRange> pieces =
      pieces_of(on_demand_ ? view_.buffer->written() : ranges_, size_of(view_.dtype));
  pipeline(
      pieces.size(), [&](std::size_t i) { return first_contents(pieces[i]); },
      [&](std::size_t i, std::vector<std::byte> wanted) {
        verify_piece(pieces[i], std::move(wanted), is_writable() && !even_if_writable);
        return true;
      },
      /*in_parallel=*/!on_demand_ && !plan_.held && pieces.size() > kFewPieces);
}

void Placement::verify_piece(ByteRange piece, std::vector<std::byte> wanted, bool writable) const {
  const std::size_t size = size_of(view_.dtype);
  std::vector<std::byte> actual(piece.size);
  view_.buffer->read(piece.offset, actual);
  if (writable) {
    walk(view_, std::vector<std::uint64_t>(view_.shape.size()), piece, [&](const ElementRun& run) {
      copy_elements(&wanted[run.offset * size], run.step, &actual[run.offset * size], run.step,
                    run.count, size);
    });
  }
  if (std::memcmp(actual.data(), wanted.data(), piece.size) == 0) return;

  const std::size_t changed = std::ranges::mismatch(actual, wanted).in1 - actual.begin();
  const ByteRange place{piece.offset + changed / size * size, size};
  walk(view_, row_major_weights(view_.shape), place, [&](const ElementRun& run) {
    const Integers where = coordinates_of(static_cast<std::int64_t>(run.key), view_.shape);
    throw Failure(
        "input-modified", plan_.name,
        fmt::format("{}{} was overwritten, but {}", plan_.name, list_text(where),
                    is_writable() ? "the call was refused" : plan_.name + " is only an input"));
  });
  const auto element =
      static_cast<std::int64_t>(place.offset - view_.byte_offset) / static_cast<std::int64_t>(size);
  const std::int64_t span = span_of(view_.shape, view_.strides);
  const char* where = element < span ? "in a gap between the elements of" : "after the end of";
  throw Failure("stray-write", plan_.name,
                fmt::format("memory {} {} was written, at offset {} from its first element",
                            element < 0 ? "before the start of" : where, plan_.name, element));
}

}  // namespace wavecheck
