#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "harness/emulator/emulator.hpp"

namespace wavecheck::emulator {

/// The contents of an allocation too large to fill: pages are produced as they are touched, and
/// stores are remembered. Offsets are from the allocation's start.
class LazyContents {
 public:
  static constexpr std::size_t kPageBytes = 4096;

  LazyContents(std::span<std::byte> bytes, Filler fill);

  /// Fills the pages of the range that are still untouched. Call it before any access.
  void touch(std::size_t offset, std::size_t size);

  void record_store(std::size_t offset, std::size_t size);
  void forget_stores() { stores_.clear(); }
  [[nodiscard]] std::vector<WrittenRange> stores() const;

 private:
  std::span<std::byte> bytes_;
  Filler fill_;
  std::vector<bool> touched_;
  std::map<std::size_t, std::size_t> stores_;  ///< Begin to end; no two touch or overlap.
};

}  // namespace wavecheck::emulator
