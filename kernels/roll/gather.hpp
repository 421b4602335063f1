// The roll kernel for inputs that lie in the output's order: a gather into consecutive units of the
// output. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/bits.hpp"
#include "kernels/roll/plan.hpp"
#include "kernels/roll/wrap.hpp"

namespace wavecheck::kernels {

/// What all the threads of a tile have in common.
struct GatherTile {
  std::uint32_t units;
  std::int64_t in_offset;
  std::uint32_t in_wrap;  ///< From this coordinate of the chunk on, the cut axis has wrapped.
  std::int64_t out_offset;
  std::uint32_t out_wrap;  ///< From this unit on, the output has wrapped.
};

__device__ __forceinline__ GatherTile locate(const RollTiling& tiling, std::uint32_t index) {
  const RollAxis& cut = tiling.cut;
  const std::int64_t first = std::int64_t{tiling.chunks.peel(index)} * tiling.chunk_length;
  const std::int64_t source = wrap(first + cut.start, cut.extent);
  const std::int64_t step = (index * cut.extent + first) * tiling.inner_size;

  GatherTile tile{};
  tile.units = at_most(cut.extent - first, tiling.chunk_length) * tiling.inner_size;
  tile.in_offset = source * cut.stride;
  tile.in_wrap = at_most(cut.extent - source, tiling.chunk_length);
  tile.out_offset = wrap(step + tiling.out_start, tiling.size);
  tile.out_wrap = at_most(tiling.size - tile.out_offset, tile.units);
  for (int axis = tiling.inner_rank; axis < tiling.rank; ++axis) {
    tile.in_offset += peel_offset<std::int64_t>(tiling.axes[axis], index);
  }
  return tile;
}

/// `Offset` is unsigned, and holds every input offset. Sums may overflow on the way to one.
template <typename Unit, typename Offset, int PerThread>
__device__ __forceinline__ void load_units(const Unit* in, const RollTiling& tiling,
                                           const GatherTile& tile, std::uint32_t thread,
                                           Array<Unit, PerThread>& values) {
  // Past the tile's end a thread reads the last unit again, which is cheaper than a branch.
  Array<std::uint32_t, PerThread> rest{};
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const std::uint32_t unit = thread + k * kBlockThreads;
    rest[k] = unit < tile.units ? unit : tile.units - 1;
  }

  // The axis loop is outermost, so that each axis is fetched once for all of a thread's units.
  Array<Offset, PerThread> offsets{};
  for (int axis = 0; axis < tiling.inner_rank; ++axis) {
    const ShortRollAxis inner = tiling.axes[axis];
#pragma unroll
    for (int k = 0; k < PerThread; ++k) offsets[k] += peel_offset<Offset>(inner, rest[k]);
  }

  const auto stride = static_cast<Offset>(tiling.cut.stride);
  const auto before_wrap = static_cast<Offset>(tile.in_offset);
  const Offset after_wrap = before_wrap - static_cast<Offset>(tiling.cut.extent) * stride;
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const Offset base = rest[k] < tile.in_wrap ? before_wrap : after_wrap;
    values[k] = in[base + rest[k] * stride + offsets[k]];
  }
}

template <typename Unit, typename Offset, int PerThread>
__global__ __launch_bounds__(kBlockThreads) void roll_kernel(const Unit* __restrict__ in,
                                                             Unit* __restrict__ out,
                                                             const RollTiling tiling,
                                                             std::uint32_t first_tile) {
  const std::uint32_t thread = threadIdx.x;
  const GatherTile tile = locate(tiling, first_tile + blockIdx.x);
  if (thread >= tile.units) return;

  // Every load is issued before the first store, so that their latencies overlap.
  Array<Unit, PerThread> values{};
  load_units<Unit, Offset>(in, tiling, tile, thread, values);

  Unit* to = out + tile.out_offset + thread;
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    if (thread + k * kBlockThreads < tile.out_wrap) to[k * kBlockThreads] = values[k];
  }
  // The output wraps in one tile at most, so the others are spared the test for each unit.
  if (tile.out_wrap == tile.units) return;
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const std::uint32_t unit = thread + k * kBlockThreads;
    if (unit >= tile.out_wrap && unit < tile.units) out[unit - tile.out_wrap] = values[k];
  }
}

}  // namespace wavecheck::kernels
