// Which bits of an allocation are unset. The host may write device memory without a word to the
// runtime, so whenever the device stops working on a page, what its unset bytes hold is summed up
// in a seal. A page whose seal is broken counts as set, all of it.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "harness/emulator/checkers/unset/bytes.hpp"
#include "harness/emulator/element_map.hpp"
#include "harness/emulator/memory/global_memory.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

class UnsetAllocation {
 public:
  /// A stretch of time in which the host cannot write, such as a launch. They count up from 1.
  using Turn = std::uint64_t;

  /// If `fresh`, all but the elements of an input is unset. Otherwise all is set.
  UnsetAllocation(const Allocation& allocation, bool fresh, Turn now);

  /// Takes what the allocation holds now for its poison. Of a large one it reads only the pages
  /// that `earlier`, which may be null, saw in use.
  void learn_poison(const UnsetAllocation* earlier);

  /// Makes `bytes()` valid for a range throughout this turn. False if all its pages are set.
  [[gnu::always_inline]] bool open(std::uint64_t offset, std::uint64_t size, Turn now) {
    bool unset = false;
    for (auto page = offset / kPageBytes; page * kPageBytes < offset + size; ++page) {
      if (pages_[page].opened != now) open_page(page, now);
      unset |= pages_[page].has_unset;
    }
    return unset;
  }

  /// Call it before writing unset bits to an open range.
  void expect_unset(std::uint64_t offset, std::uint64_t size);
  /// A whole turn, in which a range is about to be set.
  void set(std::uint64_t offset, std::uint64_t size, Turn now);
  /// Ends a turn. After one that was cut short instead, the pages that it changed count as set.
  void seal(Turn now);

  /// Addresses that are set, and that need not be opened to be read. It may be empty.
  [[nodiscard]] Span set_span() const;

  [[nodiscard]] UnsetBytes& bytes() { return bytes_; }
  [[nodiscard]] Turn born() const { return born_; }

  static constexpr std::uint64_t kPageBytes = 4096;

  /// Calls `visit(page)` for those that an access opens, some of them again and again.
  template <typename Visit>
  [[gnu::always_inline]] static void for_each_page(const MemoryAccess& access, const Visit& visit) {
    // Opening the pages between lanes that are far apart would cost memory for untouched bytes.
    constexpr std::uint64_t kMaxSpread = 4 * kPageBytes;
    const std::uint64_t bias = -access.region->address;
    if (access.highest - access.lowest > kMaxSpread) {
      access.for_each_line(bias, [&](auto line, auto) { visit(line * kLineBytes / kPageBytes); });
      return;
    }
    const std::uint64_t end = access.highest + bias + access.size;
    for (auto page = (access.lowest + bias) / kPageBytes; page * kPageBytes < end; ++page)
      visit(page);
  }

 private:
  struct Page {
    Turn opened;  ///< 0 until it is first used.
    std::uint64_t seal;
    bool has_unset;
  };
  struct Sums {
    std::uint64_t bits = 0;      ///< Of the words of the shadow.
    std::uint64_t contents = 0;  ///< Of the unset bits of the words of memory.
  };

  [[nodiscard]] std::uint64_t length(std::uint64_t page) const;
  [[nodiscard]] Sums sums(std::uint64_t page) const;
  [[nodiscard]] std::span<std::uint64_t> lines_of(std::uint64_t page) const;
  void list(std::vector<std::uint64_t>& pages, std::uint64_t page);
  void open_page(std::uint64_t page, Turn now);
  void lay_out(std::uint64_t page);
  void set_page(std::uint64_t page);
  void back(std::uint64_t page) const;
  void poison(std::uint64_t page);

  const Allocation& allocation_;
  bool fresh_;
  bool has_own_poison_ = false;  ///< Whoever put it there may look for it again.
  Turn born_;
  std::optional<ElementMap> set_elements_;
  UnsetBytes bytes_;
  SparseArray<Page> pages_;
  std::mutex listing_;  ///< Several threads may each open a page, and add it to the next two.
  std::vector<std::uint64_t> used_;
  std::vector<std::uint64_t> unsealed_;
};

}  // namespace wavecheck::emulator
