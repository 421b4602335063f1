// Numbers made of bit fields: how a tile whose sides are powers of two is shared among threads.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

namespace wavecheck::kernels {

__host__ __device__ inline std::uint32_t low_bits(std::uint32_t value, std::uint32_t bits) {
  return value & ((1U << bits) - 1);
}

/// Returns the lowest bits of `value`, and leaves the others.
__host__ __device__ inline std::uint32_t peel_bits(std::uint32_t& value, std::uint32_t bits) {
  const std::uint32_t field = low_bits(value, bits);
  value >>= bits;
  return field;
}

/// Narrows a count that is not negative.
__host__ __device__ inline std::uint32_t at_most(std::int64_t value, std::uint32_t limit) {
  return value < limit ? static_cast<std::uint32_t>(value) : limit;
}

}  // namespace wavecheck::kernels
