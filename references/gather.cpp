#include "references/gather.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>

namespace wavecheck::references {
namespace {

/// The coordinates along one axis of the source.
struct Index {
  const std::int64_t* next;
  std::int64_t extent;  ///< Of that axis, as is the stride.
  std::int64_t stride;
  int levels = 0;  ///< Along which it varies.

  [[nodiscard]] std::int64_t offset(std::int64_t coordinate) const {
    if (coordinate < 0) coordinate += extent;
    if (static_cast<std::uint64_t>(coordinate) >= static_cast<std::uint64_t>(extent)) [[unlikely]]
      throw std::out_of_range("a reference reads outside its tensor");
    return coordinate * stride;
  }
};

/// How an index varies along an axis of the result.
struct Variation {
  Index* index;
  std::int64_t step;
  bool is_last;  ///< It varies along no later axis, so it is read here.
};

/// An axis of the result.
struct Level {
  std::int64_t extent;
  c10::SmallVector<Variation, 4> variations = {};
};

/// Takes off the innermost levels whose indices vary along no other, and returns the offset of each
/// of their elements. Those are the same for every entry of the levels that are left.
std::vector<std::int64_t> take_tail(c10::SmallVectorImpl<Level>& levels) {
  constexpr std::int64_t kLongest = 1024;
  const auto is_own = [](const Variation& variation) { return variation.index->levels == 1; };
  std::vector<std::int64_t> tail{0};
  while (levels.size() > 1 && std::ssize(tail) * levels.back().extent <= kLongest &&
         std::ranges::all_of(levels.back().variations, is_own)) {
    const Level level = levels.pop_back_val();
    const std::size_t inner = tail.size();
    tail.resize(inner * level.extent);
    for (std::int64_t i = level.extent; i-- > 0;) {
      std::int64_t offset = 0;
      for (const auto& [index, step, is_last] : level.variations)
        offset += index->offset(index->next[i * step]);
      for (std::size_t j = 0; j < inner; ++j) tail[i * inner + j] = tail[j] + offset;
    }
  }
  return tail;
}

/// Returns the end of what it wrote.
template <typename Element>
Element* copy(c10::ArrayRef<Level> levels, std::span<const std::int64_t> tail, const Element* from,
              Element* to) {
  const Level& level = levels.front();
  if (levels.size() == 1 && level.variations.size() == 1 && tail.size() == 1) {
    from += tail.front();
    const Index index = *level.variations.front().index;
    const std::int64_t step = level.variations.front().step;
    for (std::int64_t i = 0, count = level.extent; i < count; ++i)
      *to++ = from[index.offset(index.next[i * step])];
    return to;
  }
  for (std::int64_t i = 0; i < level.extent; ++i) {
    const Element* part = from;
    for (const auto& [index, step, is_last] : level.variations)
      part += is_last ? index->offset(*index->next) : 0;
    if (levels.size() == 1) {
      for (const std::int64_t offset : tail) *to++ = part[offset];
    } else {
      to = copy(levels.slice(1), tail, part, to);
    }
    for (const Variation& variation : level.variations) variation.index->next += variation.step;
  }
  for (const Variation& variation : level.variations)
    variation.index->next -= variation.step * level.extent;
  return to;
}

template <std::size_t Size>
void copy_sized(c10::SmallVectorImpl<Level>& levels, const at::Tensor& from, const at::Tensor& to) {
  using Element = std::array<std::byte, Size>;
  const std::vector<std::int64_t> tail = take_tail(levels);
  copy(levels, tail, static_cast<const Element*>(from.const_data_ptr()),
       static_cast<Element*>(to.mutable_data_ptr()));
}

void copy_selected(const at::Tensor& from, const Coordinates& where, const at::Tensor& to) {
  // The first level is for the indices that never vary.
  c10::SmallVector<Level, 8> levels{{1}};
  for (const std::int64_t extent : to.sizes()) levels.push_back({extent});
  std::vector<Index> indices(where.size());
  for (std::size_t i = 0; i < where.size(); ++i) {
    indices[i] = {where[i].const_data_ptr<std::int64_t>(), from.sizes()[i], from.strides()[i]};
    bool is_last = true;
    for (std::int64_t back = 1; back <= where[i].dim(); ++back) {
      if (where[i].size(-back) == 1) continue;
      ++indices[i].levels;
      levels[levels.size() - back].variations.push_back(
          {&indices[i], where[i].stride(-back), std::exchange(is_last, false)});
    }
    if (is_last) levels.front().variations.push_back({&indices[i], 0, true});
  }
  const auto is_idle = [](const Level& level) { return level.variations.empty(); };
  levels.erase(std::remove_if(levels.begin(), levels.end(), is_idle), levels.end());
  switch (from.element_size()) {
    case 1: return copy_sized<1>(levels, from, to);
    case 2: return copy_sized<2>(levels, from, to);
    case 4: return copy_sized<4>(levels, from, to);
    case 8: return copy_sized<8>(levels, from, to);
    default: return copy_sized<16>(levels, from, to);
  }
}

}  // namespace

at::Tensor gather(const at::Tensor& tensor, const Coordinates& where) {
  if (where.empty()) return tensor;
  if (std::ssize(where) != tensor.dim()) {
    c10::List<std::optional<at::Tensor>> indices;
    for (const at::Tensor& index : where) indices.push_back(index);
    return tensor.index(indices);
  }
  if (tensor.requires_grad())
    return tensor.take(gather(at::arange(tensor.numel(), at::kLong).view(tensor.sizes()), where));
  at::DimVector shape;
  for (const at::Tensor& index : where) shape = at::infer_size_dimvector(shape, index.sizes());
  at::Tensor result = at::empty(shape, tensor.scalar_type());
  if (result.numel() > 0) copy_selected(tensor, where, result);
  return result;
}

}  // namespace wavecheck::references
