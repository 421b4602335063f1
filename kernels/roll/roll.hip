// The roll kernel: a gather from the input into consecutive units of the output.
#include "kernels/roll/roll.hpp"

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/packet.hpp"
#include "kernels/roll/plan.hpp"

namespace wavecheck::kernels {
namespace {

/// Takes the coordinate on `axis` off `index`, and returns the input offset that it stands for.
__device__ __forceinline__ std::int64_t peel_offset(const ShortRollAxis& axis,
                                                    std::uint32_t& index) {
  const std::uint32_t extent = axis.extent.divisor();
  const std::uint32_t coordinate = axis.extent.peel(index) + axis.start;
  return (coordinate < extent ? coordinate : coordinate - extent) * axis.stride;
}

/// For `value` below 2 * `extent`.
__device__ __forceinline__ std::int64_t wrap(std::int64_t value, std::int64_t extent) {
  return value < extent ? value : value - extent;
}

__device__ __forceinline__ std::uint32_t at_most(std::int64_t value, std::uint32_t limit) {
  return value < limit ? static_cast<std::uint32_t>(value) : limit;
}

/// What all the threads of a tile have in common.
struct Tile {
  std::uint32_t units;
  std::int64_t in_offset;
  std::uint32_t in_wrap;  ///< From this coordinate of the chunk on, the cut axis has wrapped.
  std::int64_t out_offset;
  std::uint32_t out_wrap;  ///< From this unit on, the output has wrapped.
};

__device__ __forceinline__ Tile locate(const RollTiling& tiling, std::uint32_t index) {
  const RollAxis& cut = tiling.cut;
  const std::int64_t first = std::int64_t{tiling.chunks.peel(index)} * tiling.chunk_length;
  const std::int64_t source = wrap(first + cut.start, cut.extent);
  const std::int64_t step = (index * cut.extent + first) * tiling.inner_size;

  Tile tile{};
  tile.units = at_most(cut.extent - first, tiling.chunk_length) * tiling.inner_size;
  tile.in_offset = source * cut.stride;
  tile.in_wrap = at_most(cut.extent - source, tiling.chunk_length);
  tile.out_offset = wrap(step + tiling.out_start, tiling.size);
  tile.out_wrap = at_most(tiling.size - tile.out_offset, tile.units);
  for (int axis = tiling.inner_rank; axis < tiling.rank; ++axis) {
    tile.in_offset += peel_offset(tiling.axes[axis], index);
  }
  return tile;
}

template <typename Unit, int PerThread>
__device__ __forceinline__ void copy_tile(const Unit* in, Unit* out, const RollTiling& tiling,
                                          const Tile& tile, std::uint32_t thread) {
  // The axis loop is outermost, so that each axis is fetched once for all of a thread's units.
  Array<std::uint32_t, PerThread> rest{};
  Array<std::int64_t, PerThread> offsets{};
#pragma unroll
  for (int k = 0; k < PerThread; ++k) rest[k] = thread + k * kBlockThreads;
  for (int axis = 0; axis < tiling.inner_rank; ++axis) {
    const ShortRollAxis inner = tiling.axes[axis];
#pragma unroll
    for (int k = 0; k < PerThread; ++k) offsets[k] += peel_offset(inner, rest[k]);
  }

  // Every load is issued before the first store, so that their latencies overlap.
  const std::int64_t cut_span = tiling.cut.extent * tiling.cut.stride;
  Array<Unit, PerThread> values{};
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    if (thread + k * kBlockThreads < tile.units) {
      const std::int64_t base = tile.in_offset - (rest[k] < tile.in_wrap ? 0 : cut_span);
      values[k] = in[base + rest[k] * tiling.cut.stride + offsets[k]];
    }
  }
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const std::uint32_t unit = thread + k * kBlockThreads;
    if (unit < tile.units) {
      out[tile.out_offset - (unit < tile.out_wrap ? 0 : tiling.size) + unit] = values[k];
    }
  }
}

template <typename Unit, int PerThread>
__global__ __launch_bounds__(kBlockThreads) void roll_kernel(const Unit* __restrict__ in,
                                                             Unit* __restrict__ out,
                                                             const RollTiling tiling,
                                                             std::uint32_t first_tile) {
  const std::uint32_t thread = threadIdx.x;
  const Tile tile = locate(tiling, first_tile + blockIdx.x);
  if (thread < tile.units) copy_tile<Unit, PerThread>(in, out, tiling, tile, thread);
}

template <typename Unit>
hipError_t launch(const RollArguments& arguments, const RollWalk& walk, hipStream_t stream) {
  const RollTiling tiling = plan_roll_tiling(walk);
  constexpr int kPerThread = roll_units_per_thread(sizeof(Unit));
  return launch_tiles(tiling.tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    roll_kernel<Unit, kPerThread><<<blocks, kBlockThreads, 0, stream>>>(
        static_cast<const Unit*>(arguments.in), static_cast<Unit*>(arguments.out), tiling,
        first_tile);
  });
}

}  // namespace

hipError_t roll(const RollArguments& arguments, Direction direction, hipStream_t stream) {
  const RollWalk walk = plan_roll_walk(arguments, direction);
  if (walk.size == 0) return hipSuccess;
  switch (walk.unit_bytes) {
    case sizeof(Words): return launch<Words>(arguments, walk, stream);
    case sizeof(std::uint64_t): return launch<std::uint64_t>(arguments, walk, stream);
    case sizeof(std::uint32_t): return launch<std::uint32_t>(arguments, walk, stream);
    case sizeof(std::uint16_t): return launch<std::uint16_t>(arguments, walk, stream);
    default: return launch<std::uint8_t>(arguments, walk, stream);
  }
}

}  // namespace wavecheck::kernels
