#include "harness/search/alignments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace wavecheck {
namespace {

/// The extents that are tried lie between this and one and a half times as much. So they are close
/// together, and beyond the small ones, which have paths of their own.
constexpr std::int64_t kAlignedStart = 512;
constexpr std::int64_t kMostAlignedBytes = 64;

/// Nothing is aligned to less than its element.
Sweep::Set in_bytes(const std::string& name, void (*twist)(TensorSpec&, std::int64_t elements)) {
  return [=](Case& subject, std::int64_t bytes) {
    for (TensorSpec& tensor : subject.tensors) {
      const auto size = static_cast<std::int64_t>(size_of(tensor.dtype));
      if (tensor.name == name) twist(tensor, std::max<std::int64_t>(bytes / size, 1));
    }
  };
}

void move_address(TensorSpec& tensor, std::int64_t elements) {
  tensor.layout.offset = elements;
}

void pad_rows(TensorSpec& tensor, std::int64_t elements) {
  constexpr std::int64_t kRound = 2 * kMostAlignedBytes;
  if (tensor.shape.empty()) return;
  tensor.layout.axes.resize(tensor.shape.size());
  tensor.layout.axes.back().pad = kRound - (tensor.shape.back() % kRound) + elements;
}

}  // namespace

std::vector<Alignment> alignments_of(const Space& space, const Case& subject) {
  std::vector<Alignment> all;
  for (const Slot& slot : space.slots(subject)) {
    const std::int64_t room = std::min(slot.dim->usual_most / 3 * 2, kAlignedStart);
    const auto start = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(room));
    all.push_back({"alignment of " + name_of(slot),
                   [=](Case& c, std::int64_t power) { slot.in(c) = start + power; }, start / 2});
  }
  for (const TensorSpec& tensor : subject.tensors) {
    all.push_back({fmt::format("byte alignment of {}", tensor.name),
                   in_bytes(tensor.name, move_address), kMostAlignedBytes});
    if (tensor.shape.size() < 2) continue;
    all.push_back({fmt::format("byte alignment of the rows of {}", tensor.name),
                   in_bytes(tensor.name, pad_rows), kMostAlignedBytes});
  }
  return all;
}

}  // namespace wavecheck
