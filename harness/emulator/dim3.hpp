#pragma once

#include <cstdint>
#include <limits>

namespace wavecheck::emulator {

inline constexpr int kAxes = 3;

/// The extents of a grid or a block, or a position in one.
struct Dim3 {
  std::uint32_t x = 1;
  std::uint32_t y = 1;
  std::uint32_t z = 1;

  [[nodiscard]] constexpr std::uint32_t operator[](int axis) const {
    if (axis == 0) return x;
    return axis == 1 ? y : z;
  }

  /// The product of the extents. It saturates, since three legal extents can pass 2^64.
  [[nodiscard]] constexpr std::uint64_t volume() const {
    std::uint64_t product = 0;
    const bool overflows = __builtin_mul_overflow(std::uint64_t{x} * y, z, &product);
    return overflows ? std::numeric_limits<std::uint64_t>::max() : product;
  }

  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;
};

}  // namespace wavecheck::emulator
