#include "harness/emulator/element_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/base/text.hpp"
#include "harness/emulator/pattern.hpp"

namespace wavecheck::emulator {

ElementMap::ElementMap(const TensorView& tensor)
    : begin_(static_cast<std::int64_t>(tensor.byte_offset)),
      element_bytes_(static_cast<std::int64_t>(tensor.element_bytes)),
      rank_(tensor.shape.size()),
      run_bytes_(element_bytes_) {
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    if (tensor.shape[axis] <= 1 || tensor.strides[axis] == 0) continue;
    axes_.push_back({axis, tensor.shape[axis], tensor.strides[axis] * element_bytes_, 0});
  }
  std::ranges::sort(axes_, std::greater{}, &Axis::stride);
  broken_axes_ = axes_.size();
  std::int64_t span = element_bytes_;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    Axis& axis = axes_[i];
    axis.inner_span = span;
    span += (axis.extent - 1) * axis.stride;
    if (broken_axes_ == i + 1 && axis.stride <= axis.inner_span) {
      broken_axes_ = i;
      run_bytes_ = span;
    }
  }
  const bool is_empty = std::ranges::find(tensor.shape, 0) != tensor.shape.end();
  end_ = begin_ + (is_empty ? 0 : span);
}

std::int64_t ElementMap::search(std::int64_t distance, std::size_t axis, std::size_t stop,
                                std::vector<std::int64_t>* coordinates) const {
  if (axis == stop) return distance;
  const Axis& along = axes_[axis];
  // It takes more than one try only where axes interleave.
  for (std::int64_t at = std::min(distance / along.stride, along.extent - 1);
       at >= 0 && distance - (at * along.stride) < along.inner_span; --at) {
    const std::int64_t rest = search(distance - (at * along.stride), axis + 1, stop, coordinates);
    if (rest < 0) continue;
    if (coordinates != nullptr) (*coordinates)[along.number] = at;
    return rest;
  }
  return -1;
}

std::optional<std::int64_t> ElementMap::first_outside(std::int64_t begin, std::int64_t end) const {
  if (spans(begin, end)) return std::nullopt;
  return begin < begin_ ? begin : std::max(begin, end_);
}

std::optional<std::int64_t> ElementMap::first_stray(std::int64_t begin, std::int64_t end) const {
  while (begin < end) {
    if (!spans(begin, begin + 1)) return begin;
    const std::int64_t into_run = search(begin - begin_, 0, broken_axes_, nullptr);
    if (into_run < 0) return begin;
    begin += run_bytes_ - into_run;
  }
  return std::nullopt;
}

void ElementMap::clear_runs(std::size_t axis, std::int64_t start,
                            std::span<std::uint64_t> lines) const {
  const auto end = static_cast<std::int64_t>(lines.size() * kLineBytes);
  if (axis == broken_axes_) {
    const std::int64_t first = std::max<std::int64_t>(start, 0);
    const std::int64_t last = std::min(start + run_bytes_, end);
    if (first < last)
      for_each_line(first, last, [&](auto line, auto bits) { lines[line] &= ~bits; });
    return;
  }
  const Axis& along = axes_[axis];
  for (std::int64_t at = std::max<std::int64_t>(0, (-start - along.inner_span) / along.stride);
       at < along.extent && start + (at * along.stride) < end; ++at) {
    clear_runs(axis + 1, start + (at * along.stride), lines);
  }
}

void ElementMap::clear_elements(std::int64_t offset, std::span<std::uint64_t> lines) const {
  if (begin_ != end_) clear_runs(0, begin_ - offset, lines);
}

std::string ElementMap::place(const std::string& name, std::int64_t offset) const {
  if (begin_ == end_) return fmt::format("outside {}, which is empty", name);
  if (offset < begin_) {
    return fmt::format("{} before the start of {}",
                       counted(((begin_ - 1 - offset) / element_bytes_) + 1, "element"), name);
  }
  if (offset >= end_) {
    return fmt::format("{} past the end of {}",
                       counted(((offset - end_) / element_bytes_) + 1, "element"), name);
  }
  std::vector<std::int64_t> coordinates(rank_);
  if (search(offset - begin_, 0, axes_.size(), &coordinates) < 0) {
    return fmt::format("in a gap of {}, {} from its first", name,
                       counted((offset - begin_) / element_bytes_, "element"));
  }
  return fmt::format("{}[{}]", name, fmt::join(coordinates, ","));
}

}  // namespace wavecheck::emulator
