#include "harness/case/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "harness/base/errors.hpp"

namespace wavecheck {
namespace {

/// No device addresses this much, and sums of a few such spans still fit an int64 of bytes.
constexpr std::int64_t kLargestSpan = std::int64_t{1} << 50;
/// The widest access that kernels make.
constexpr std::int64_t kVectorBytes = 16;

std::int64_t span_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > kLargestSpan) {
    throw UsageError("the layout spans more than 2^50 elements");
  }
  return product;
}

void check(const Layout& layout, std::int64_t rank) {
  if (!layout.order.empty() && !std::ranges::is_permutation(layout.order, consecutive(0, rank))) {
    throw UsageError(
        fmt::format("order {} does not list each of {} axes once", list_text(layout.order), rank));
  }
  if (!layout.axes.empty() && std::ssize(layout.axes) != rank) {
    throw UsageError(fmt::format("the layout has {} axes, not {}", layout.axes.size(), rank));
  }
  const auto within = [](std::int64_t value, std::int64_t least) {
    return value >= least && value <= kLargestSpan;
  };
  const bool in_range = std::ranges::all_of(layout.axes, [&](const AxisLayout& axis) {
    return within(axis.step, 1) && within(axis.pad, 0) && within(axis.unit_stride, -1) &&
           within(axis.far_stride, 0);
  });
  if (!in_range || !within(layout.offset, 0)) {
    throw UsageError("a step is below 1, or a pad, stride or offset is negative or past 2^50");
  }
}

}  // namespace

Integers consecutive(std::int64_t first, std::int64_t count) {
  Integers list(count);
  std::iota(list.begin(), list.end(), first);
  return list;
}

std::int64_t element_count(const Integers& shape) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      return std::numeric_limits<std::int64_t>::max();
    }
  }
  return count;
}

Integers dense_strides(const Integers& shape) {
  Integers strides(shape.size());
  std::int64_t inner = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = inner;
    inner = span_product(inner, std::clamp<std::int64_t>(shape[axis], 1, kLargestSpan + 1));
  }
  return strides;
}

Integers coordinates_of(std::int64_t index, const Integers& shape) {
  Integers coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return coordinates;
}

std::string list_text(const Integers& list) {
  return fmt::format("[{}]", fmt::join(list, ","));
}

Integers strides_of(const Layout& layout, const Integers& shape) {
  check(layout, std::ssize(shape));
  if (layout.order.empty() && layout.axes.empty()) return dense_strides(shape);
  Integers order = layout.order.empty() ? consecutive(0, std::ssize(shape)) : layout.order;
  if (!layout.axes.empty()) {
    std::ranges::stable_partition(order, [&](auto a) { return layout.axes[a].far_stride > 0; });
  }
  Integers strides(shape.size());
  std::int64_t inner = 1;
  for (auto a = order.rbegin(); a != order.rend(); ++a) {
    const AxisLayout axis = layout.axis(*a);
    if (axis.expanded) continue;
    strides[*a] = std::max(span_product(inner, axis.step), axis.far_stride);
    const std::int64_t extent = std::clamp<std::int64_t>(shape[*a], 1, kLargestSpan + 1);
    inner = span_product(strides[*a], extent + axis.pad);
    if (shape[*a] == 1 && axis.unit_stride >= 0) strides[*a] = axis.unit_stride;
  }
  return strides;
}

std::int64_t span_of(const Integers& shape, const Integers& strides) {
  if (element_count(shape) == 0) return 0;
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) span += (shape[axis] - 1) * strides[axis];
  return span;
}

Layout canonical(Layout layout, const Integers& shape) {
  if (layout.is_dense()) return layout;
  check(layout, std::ssize(shape));
  for (std::size_t a = 0; a < layout.axes.size(); ++a) {
    AxisLayout& axis = layout.axes[a];
    if (axis.expanded) axis = {.expanded = true};
    if (shape[a] != 1) axis.unit_stride = -1;
    if (shape[a] <= 1) axis.far_stride = 0;
  }
  if (std::ranges::count(layout.axes, AxisLayout{}) == std::ssize(layout.axes)) layout.axes.clear();
  if (std::ranges::is_sorted(layout.order)) layout.order.clear();
  if (strides_of(layout, shape) == dense_strides(shape)) return {{}, {}, layout.offset};
  return layout;
}

Layout without_axis(Layout layout, std::int64_t axis) {
  if (!layout.axes.empty()) layout.axes.erase(layout.axes.begin() + axis);
  std::erase(layout.order, axis);
  for (std::int64_t& other : layout.order) other -= other > axis ? 1 : 0;
  return layout;
}

std::vector<std::string> layout_words(const Layout& layout, std::size_t element_bytes) {
  if (layout.is_dense()) return {"dense"};
  std::vector<std::string> words;
  std::size_t moved = 0;
  for (std::size_t a = 0; a < layout.order.size(); ++a) {
    moved += layout.order[a] == static_cast<std::int64_t>(a) ? 0 : 1;
  }
  if (moved > 0) words.emplace_back(moved == 2 ? "transposed" : "permuted");
  const auto say = [&](const char* word, auto applies) {
    if (std::ranges::any_of(layout.axes, applies)) words.emplace_back(word);
  };
  say("sliced", [](const AxisLayout& axis) { return axis.pad > 0; });
  say("stepped", [](const AxisLayout& axis) { return axis.step > 1; });
  say("expanded", [](const AxisLayout& axis) { return axis.expanded; });
  say("unit-stride", [](const AxisLayout& axis) { return axis.unit_stride >= 0; });
  say("sparse", [](const AxisLayout& axis) { return axis.far_stride > 0; });
  if (layout.offset > 0) {
    const auto bytes = layout.offset * static_cast<std::int64_t>(element_bytes);
    words.emplace_back(bytes % kVectorBytes == 0 ? "offset" : "misaligned");
  }
  return words;
}

}  // namespace wavecheck
