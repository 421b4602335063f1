#include "harness/check/strided.hpp"

#include <algorithm>
#include <cstring>

namespace wavecheck {
namespace {

/// A gap this wide is left out of transfers: it costs more to fill than a second transfer does.
constexpr std::int64_t kFarGapBytes = std::int64_t{1} << 22;

struct Axis {
  std::int64_t extent;
  std::int64_t stride;
  std::uint64_t weight;
  std::int64_t inner_span = 1;  ///< Of the axes inside this one.
};

/// From outermost to innermost in memory, with neighbours merged where one axis can do for both.
std::vector<Axis> memory_axes(const DeviceTensor& view, const std::vector<std::uint64_t>& weights) {
  std::vector<Axis> sorted;
  for (std::size_t a = 0; a < view.shape.size(); ++a) {
    const bool idle = view.shape[a] == 1 || (view.strides[a] == 0 && weights[a] == 0);
    if (!idle) sorted.push_back({view.shape[a], view.strides[a], weights[a]});
  }
  std::ranges::stable_sort(sorted, std::less{}, &Axis::stride);
  std::vector<Axis> axes;
  std::int64_t span = 1;
  for (Axis axis : sorted) {
    axis.inner_span = span;
    span += (axis.extent - 1) * axis.stride;
    if (!axes.empty() && axis.stride == axes.back().stride * axes.back().extent &&
        axis.weight == axes.back().weight * axes.back().extent) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, 1, 0});
  std::ranges::reverse(axes);
  return axes;
}

/// `base` and `end` count elements from the start of the range.
void walk_axes(std::span<const Axis> axes, std::int64_t base, std::uint64_t key, std::int64_t end,
               const std::function<void(const ElementRun&)>& visit) {
  const Axis& axis = axes.front();
  const std::int64_t shortfall = -(base + axis.inner_span - 1);
  if (base >= end || (axis.stride == 0 && shortfall > 0)) return;
  std::int64_t first = 0;
  std::int64_t stop = axis.extent;
  if (axis.stride > 0) {
    if (shortfall > 0) first = (shortfall + axis.stride - 1) / axis.stride;
    if (base + (stop - 1) * axis.stride >= end) stop = (end - base + axis.stride - 1) / axis.stride;
  }
  if (axes.size() > 1) {
    for (std::int64_t i = first; i < stop; ++i) {
      walk_axes(axes.subspan(1), base + i * axis.stride, key + i * axis.weight, end, visit);
    }
  } else if (first < stop) {
    visit({base + first * axis.stride, axis.stride, stop - first, key + first * axis.weight,
           axis.weight});
  }
}

template <std::size_t kSize>
void copy_sized(std::byte* to, std::int64_t to_step, const std::byte* from, std::int64_t from_step,
                std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kSize, from + i * from_step * kSize, kSize);
  }
}

}  // namespace

std::vector<std::uint64_t> row_major_weights(const Integers& shape) {
  const Integers strides = dense_strides(shape);
  return {strides.begin(), strides.end()};
}

void walk(const DeviceTensor& view, const std::vector<std::uint64_t>& weights, ByteRange range,
          const std::function<void(const ElementRun&)>& visit) {
  if (element_count(view.shape) == 0) return;
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const auto base = static_cast<std::int64_t>(view.byte_offset - range.offset) / size;
  walk_axes(memory_axes(view, weights), base, 0, static_cast<std::int64_t>(range.size) / size,
            visit);
}

void copy_elements(std::byte* to, std::int64_t to_step, const std::byte* from,
                   std::int64_t from_step, std::int64_t count, std::size_t size) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, count * size);
    return;
  }
  switch (size) {
    case 1: return copy_sized<1>(to, to_step, from, from_step, count);
    case 2: return copy_sized<2>(to, to_step, from, from_step, count);
    case 4: return copy_sized<4>(to, to_step, from, from_step, count);
    case 8: return copy_sized<8>(to, to_step, from, from_step, count);
    default: return copy_sized<16>(to, to_step, from, from_step, count);
  }
}

std::vector<ByteRange> occupied_ranges(const DeviceTensor& view) {
  if (element_count(view.shape) == 0) return {};
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const std::vector<Axis> axes = memory_axes(view, std::vector<std::uint64_t>(view.shape.size()));
  std::vector<ByteRange> ranges{{view.byte_offset, 0}};
  std::int64_t span = span_of(view.shape, view.strides);
  for (const Axis& axis : axes) {
    if ((axis.stride - axis.inner_span) * size < kFarGapBytes) break;
    std::vector<ByteRange> split;
    for (const ByteRange& range : ranges) {
      for (std::int64_t i = 0; i < axis.extent; ++i) {
        split.push_back({range.offset + i * axis.stride * size, 0});
      }
    }
    ranges = std::move(split);
    span = axis.inner_span;
  }
  for (ByteRange& range : ranges) range.size = span * size;
  return ranges;
}

HostTensor download(const DeviceTensor& view) {
  HostTensor tensor(view.dtype, view.shape);
  const std::size_t size = size_of(view.dtype);
  const std::vector<std::uint64_t> weights = row_major_weights(view.shape);
  if (!tensor.bytes.empty() && view.strides == dense_strides(view.shape)) {
    view.buffer->read(view.byte_offset, tensor.bytes);
    return tensor;
  }
  std::vector<std::byte> image;
  for (const ByteRange& range : occupied_ranges(view)) {
    image.resize(range.size);
    view.buffer->read(range.offset, image);
    walk(view, weights, range, [&](const ElementRun& run) {
      copy_elements(&tensor.bytes[run.key * size], static_cast<std::int64_t>(run.key_step),
                    &image[run.offset * size], run.step, run.count, size);
    });
  }
  return tensor;
}

}  // namespace wavecheck
