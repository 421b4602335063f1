// Device addresses with less memory behind them than they span.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "harness/devices/device.hpp"
#include "harness/devices/gpu/vendor.hpp"

namespace wavecheck::devices {

/// The fewest sorted, separate ranges of whole granules that cover `ranges`.
std::vector<ByteRange> covering_granules(std::span<const ByteRange> ranges, std::size_t granule);

/// Sorted, separate ranges of one size, such that each of `runs` lies within one of them. The runs
/// are sorted and separate, and the size is a multiple of the largest one's.
std::vector<ByteRange> equal_pieces(std::span<const ByteRange> runs);

class Reservation {
 public:
  // Both need a size above 0, and throw Unavailable.

  /// Only the pieces that hold `used` have memory. An access outside them faults.
  static std::unique_ptr<Reservation> sparse(std::size_t size, std::span<const ByteRange> used,
                                             int device);
  /// One piece of memory stands behind all the addresses, over and over.
  static std::unique_ptr<Reservation> aliased(std::size_t size, int device);

  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  [[nodiscard]] std::byte* data() const { return base_; }

 private:
  Reservation(std::size_t size, int device);

  vendor::MemoryHandle create_memory(std::size_t size);
  void map(ByteRange range, vendor::MemoryHandle memory);

  std::byte* base_;
  std::size_t size_;
  int device_;
  std::vector<vendor::MemoryHandle> memories_;
  std::vector<ByteRange> mappings_;
};

}  // namespace wavecheck::devices
