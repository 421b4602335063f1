// Which bytes of an allocation belong to the tensor that it holds, and to which element.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/emulator/tensor_view.hpp"

namespace wavecheck::emulator {

/// Offsets count bytes from the start of the allocation.
class ElementMap {
 public:
  explicit ElementMap(const TensorView& tensor);

  /// The start of the first element, and the end of the last.
  [[nodiscard]] std::int64_t begin() const { return begin_; }
  [[nodiscard]] std::int64_t end() const { return end_; }
  /// Whether a byte between those is part of no element.
  [[nodiscard]] bool has_gaps() const { return broken_axes_ != 0; }

  /// Whether the bytes lie between the start of the first element and the end of the last.
  [[nodiscard]] bool spans(std::int64_t begin, std::int64_t end) const {
    return begin >= begin_ && end <= end_;
  }

  /// The first of the bytes that lies outside the span, if any does.
  [[nodiscard]] std::optional<std::int64_t> first_outside(std::int64_t begin,
                                                          std::int64_t end) const;
  /// The first of the bytes that is part of no element, if any is.
  [[nodiscard]] std::optional<std::int64_t> first_stray(std::int64_t begin, std::int64_t end) const;

  /// Clears the bits of the elements' bytes in `lines`, which stand for the bytes from `offset` on.
  void clear_elements(std::int64_t offset, std::span<std::uint64_t> lines) const;

  /// "x[1,0,3]", "2 elements past the end of x" and so on, for a tensor called `name`.
  [[nodiscard]] std::string place(const std::string& name, std::int64_t offset) const;

 private:
  struct Axis {
    std::size_t number;
    std::int64_t extent;
    std::int64_t stride;      ///< In bytes.
    std::int64_t inner_span;  ///< The bytes that the axes after this one span.
  };

  /// The distance of a byte from the start of the unbroken run of elements that holds it, or -1.
  /// The axes from `axis` to `stop` are searched, and what is found goes to `coordinates`, if
  /// given.
  std::int64_t search(std::int64_t distance, std::size_t axis, std::size_t stop,
                      std::vector<std::int64_t>* coordinates) const;

  /// Clears the runs of the axes from `axis` on, the first of which starts at `start` in `lines`.
  void clear_runs(std::size_t axis, std::int64_t start, std::span<std::uint64_t> lines) const;

  std::int64_t begin_;
  std::int64_t end_;
  std::int64_t element_bytes_;
  std::size_t rank_;
  std::vector<Axis> axes_;   ///< Those that move in memory, by falling stride.
  std::size_t broken_axes_;  ///< The axes after so many leave no gap.
  std::int64_t run_bytes_;   ///< What those later axes span.
};

}  // namespace wavecheck::emulator
