#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace wavecheck::emulator {

/// A set of numbers that mostly come in runs, as those of cache lines do. Emptying it is free,
/// because that happens for every access and every block.
class IndexSet {
 public:
  /// Adds `first` to `last`, both included, and returns how many of them are new.
  std::uint64_t insert(std::uint64_t first, std::uint64_t last) {
    std::uint64_t added = 0;
    while (first <= last) {
      const std::uint64_t end = std::min(last, first | (kGroupSize - 1));
      const std::uint64_t run = (kAllBits >> (kGroupSize - 1 - (end - first)))
                                << (first % kGroupSize);
      std::uint64_t& members = members_of(first / kGroupSize);
      added += std::popcount(run & ~members);
      members |= run;
      first = end + 1;
    }
    return added;
  }

  void clear() {
    ++generation_;
    used_ = 0;
  }

 private:
  static constexpr std::uint64_t kGroupSize = 64;  ///< A bit each in one word.
  static constexpr std::uint64_t kAllBits = ~std::uint64_t{0};
  static constexpr std::size_t kFirstSlots = 256;  ///< A wave's scattered access fills a quarter.

  struct Slot {
    std::uint64_t generation = 0;  ///< Vacant unless it is the set's.
    std::uint64_t group = 0;
    std::uint64_t members = 0;
  };

  Slot& slot_for(std::uint64_t group) {
    // 2^64 over the golden ratio, which spreads strides of a power of two.
    constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15;
    std::size_t at = (group * kSpread) >> std::countl_zero(mask_);
    while (slots_[at].generation == generation_ && slots_[at].group != group) at = (at + 1) & mask_;
    return slots_[at];
  }

  std::uint64_t& members_of(std::uint64_t group) {
    if (2 * used_ > mask_) grow();
    Slot& slot = slot_for(group);
    if (slot.generation != generation_) {
      slot = {.generation = generation_, .group = group};
      ++used_;
    }
    return slot.members;
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (const Slot& slot : old) {
      if (slot.generation == generation_) slot_for(slot.group) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstSlots);
  std::uint64_t mask_ = kFirstSlots - 1;
  std::uint64_t generation_ = 1;
  std::size_t used_ = 0;
};

}  // namespace wavecheck::emulator
