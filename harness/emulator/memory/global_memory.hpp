// Device memory. It is host memory, laid out so that an overrun lands far from any neighbour.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "harness/emulator/memory/lazy_contents.hpp"
#include "harness/emulator/memory/mapping.hpp"
#include "harness/emulator/memory/region.hpp"

namespace wavecheck::emulator {

enum class Owner : std::uint8_t { kDevice, kPinnedHost, kModule };

/// Every region of `Space::kGlobal` is one of these.
struct Allocation : Region {
  Owner owner = Owner::kDevice;
  bool host_can_read = false;  ///< It is pinned or managed.
  /// A sampled launch skipped blocks that may have written here.
  bool incomplete = false;
  std::unique_ptr<LazyContents> lazy;
  Mapping mapping;  ///< Of a large allocation: its whole window.

  [[nodiscard]] bool is_large() const { return mapping.data() != nullptr; }
  /// The bytes of a range, which starts at a page, that have memory behind them.
  [[nodiscard]] std::size_t resident_bytes(std::size_t offset, std::size_t bytes) const {
    return is_large() ? mapping.resident_bytes(address - window_begin + offset, bytes) : bytes;
  }
};

class GlobalMemory {
 public:
  GlobalMemory();

  /// Aligned to 256 bytes. Null if the addresses have run out. `size` is not 0.
  Allocation* allocate(std::size_t size, Owner owner);

  /// The allocation stays known, as freed, until many more have been freed.
  void free(Allocation& allocation);

  /// The allocation, live or freed, whose window holds `address`.
  [[nodiscard]] Allocation* find(std::uint64_t address) const {
    const std::uint64_t slot = (address - arena_address_) >> kSlotBits;
    return slot < slots_.size() ? slots_[slot].get() : find_large(address);
  }

  [[nodiscard]] Allocation* find(const void* pointer) const {
    return find(reinterpret_cast<std::uint64_t>(pointer));
  }

  /// Gives an allocation `LazyContents`, in place of any that it had.
  void make_lazy(Allocation& allocation, Filler fill);
  [[nodiscard]] bool has_lazy_contents() const { return lazy_count_ != 0; }

  [[nodiscard]] std::vector<Allocation*> live() const;
  [[nodiscard]] std::size_t resident_bytes() const;

 private:
  /// A small allocation has a window of 1 GiB in one arena, so finding it is a shift.
  static constexpr int kSlotBits = 30;

  Allocation* allocate_small(std::size_t size);
  Allocation* allocate_large(std::size_t size);
  [[nodiscard]] Allocation* find_large(std::uint64_t address) const;

  Mapping arena_;
  std::uint64_t arena_address_ = 0;
  std::vector<std::unique_ptr<Allocation>> slots_;
  std::deque<std::size_t> freed_slots_;
  std::map<std::uint64_t, std::unique_ptr<Allocation>> large_;  ///< By the end of the window.
  std::deque<std::uint64_t> freed_large_;
  std::uint64_t serial_ = 0;
  std::size_t lazy_count_ = 0;
};

}  // namespace wavecheck::emulator
