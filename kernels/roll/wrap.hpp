// Coordinates that wrap at the end of their axis. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/roll/plan.hpp"

namespace wavecheck::kernels {

/// For `value` below 2 * `extent`.
__device__ __forceinline__ std::int64_t wrap(std::int64_t value, std::int64_t extent) {
  return value < extent ? value : value - extent;
}

/// The input offset that an output coordinate on `axis` stands for.
template <typename Offset>
__device__ __forceinline__ Offset source_offset(const ShortRollAxis& axis,
                                                std::uint32_t coordinate) {
  const std::uint32_t moved = coordinate + axis.start;
  // Before the end of the axis, the difference underflows and so is the larger of the two.
  const std::uint32_t wrapped = moved - axis.extent.divisor();
  return (wrapped < moved ? wrapped : moved) * static_cast<Offset>(axis.stride);
}

/// Takes the coordinate on `axis` off `index`, and returns the input offset that it stands for.
template <typename Offset>
__device__ __forceinline__ Offset peel_offset(const ShortRollAxis& axis, std::uint32_t& index) {
  return source_offset<Offset>(axis, axis.extent.peel(index));
}

}  // namespace wavecheck::kernels
