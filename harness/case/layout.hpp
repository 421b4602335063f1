// How a tensor lies in memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck {

using Integers = std::vector<std::int64_t>;

/// `count` integers, from `first` up.
Integers consecutive(std::int64_t first, std::int64_t count);

/// The product, or the largest int64 if it does not fit.
std::int64_t element_count(const Integers& shape);
Integers dense_strides(const Integers& shape);
/// The coordinates of the element at `index` in row-major order.
Integers coordinates_of(std::int64_t index, const Integers& shape);
/// "[1,2,3]".
std::string list_text(const Integers& list);

struct AxisLayout {
  std::int64_t step = 1;          ///< Every step-th entry of a wider axis: x[::step].
  std::int64_t pad = 0;           ///< Unused entries after the last one: x[:n] of n + pad.
  bool expanded = false;          ///< Stride 0: all entries are one element.
  std::int64_t unit_stride = -1;  ///< If not negative, the stride while the extent is 1.
  std::int64_t far_stride =
      0;  ///< If positive, the axis goes outermost, with at least this stride.

  bool operator==(const AxisLayout&) const = default;
};

/// A recipe and not a list of strides, so that it still makes sense when the shape shrinks. Apart
/// from expanded axes, no two elements share memory. The default value is dense.
struct Layout {
  Integers order;                ///< Axes from outermost to innermost. Empty means row-major.
  std::vector<AxisLayout> axes;  ///< One for each axis, or empty when all are plain.
  std::int64_t offset = 0;       ///< Elements between the aligned allocation and the first element.

  bool operator==(const Layout&) const = default;

  [[nodiscard]] bool is_dense() const { return *this == Layout{}; }
  [[nodiscard]] AxisLayout axis(std::size_t index) const {
    return index < axes.size() ? axes[index] : AxisLayout{};
  }
};

/// Strides in elements. Throws UsageError if the recipe does not fit the shape.
Integers strides_of(const Layout& layout, const Integers& shape);

/// Elements from the first to the last, both included. 0 for an empty tensor.
std::int64_t span_of(const Integers& shape, const Integers& strides);

/// The same memory with every idle part of the recipe removed, so that equal layouts compare equal.
Layout canonical(Layout layout, const Integers& shape);

/// The recipe for a tensor that has lost `axis`.
Layout without_axis(Layout layout, std::int64_t axis);

/// The words that apply, from: dense, transposed, permuted, sliced, stepped, expanded, unit-stride,
/// sparse, offset, misaligned. `layout` is canonical.
std::vector<std::string> layout_words(const Layout& layout, std::size_t element_bytes);

}  // namespace wavecheck
