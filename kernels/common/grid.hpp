// Every kernel cuts its work into small tiles and gives each block one.
#pragma once

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace wavecheck::kernels {

/// Whole waves at either wave size, and few enough for several blocks to share a compute unit.
inline constexpr std::uint32_t kBlockThreads = 256;

/// In bytes: the most that one lane loads or stores in one instruction, on AMD and on NVIDIA.
inline constexpr int kWidestAccess = 16;

/// AMD refuses, or silently wraps, a grid of more than 2^32 - 1 threads on one axis.
inline constexpr std::uint32_t kMaxBlocks =
    std::numeric_limits<std::uint32_t>::max() / kBlockThreads;

/// Tile numbers go through a Divider. This many tiles hold more than any device's memory.
inline constexpr std::int64_t kMaxTiles = std::int64_t{1} << 31;

inline std::uint32_t checked_tile_count(std::int64_t tiles) {
  if (tiles > kMaxTiles)
    throw std::invalid_argument("the tensor is too large: it needs over 2^31 tiles");
  return static_cast<std::uint32_t>(tiles);
}

/// Calls launch(first_tile, blocks): once, unless there are more tiles than a grid can hold. The
/// loop is on the host because compilers hoist so much out of one in the kernel that it doubles the
/// registers that a thread needs.
template <typename Launch>
hipError_t launch_tiles(std::uint32_t tiles, const Launch& launch) {
  for (std::uint32_t first_tile = 0; first_tile < tiles; first_tile += kMaxBlocks) {
    launch(first_tile, std::min(tiles - first_tile, kMaxBlocks));
    if (const hipError_t status = hipGetLastError(); status != hipSuccess) return status;
  }
  return hipSuccess;
}

}  // namespace wavecheck::kernels
