// An optional stage: copy transposed values into dense slices. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/indexing/plan.hpp"

namespace wavecheck::kernels::indexing {

/// Reads a tile along the positions and writes it along the columns, so that both coalesce.
template <typename Bits>
__global__ __launch_bounds__(kBlockThreads) void pack_values(const Bits* __restrict__ values,
                                                             Bits* __restrict__ packed,
                                                             const PackPlan plan,
                                                             std::uint32_t first_tile) {
  __shared__ Array<std::int64_t, kBlockThreads> position_offsets;
  __shared__ Array<std::int64_t, kBlockThreads> column_offsets;
  __shared__ Array<Bits, kPackTileSize + kBlockThreads> tile;

  const std::uint32_t thread = threadIdx.x;
  const std::uint32_t size = plan.tile_positions.divisor() * plan.tile_columns.divisor();
  // An odd pitch spreads a column over the banks of shared memory.
  const std::uint32_t pitch = plan.tile_columns.divisor() | 1;
  std::uint32_t rest = first_tile + blockIdx.x;
  const std::uint32_t first_column = plan.column_tiles.peel(rest) * plan.tile_columns.divisor();
  const std::uint32_t first_position = rest * plan.tile_positions.divisor();
  const std::uint32_t positions = plan.positions.size - first_position;
  const std::uint32_t columns = plan.columns.size - first_column;

  if (thread < positions) {
    position_offsets[thread] =
        plan.positions.offset(first_position + thread, plan.position_strides);
  }
  if (thread < columns) {
    column_offsets[thread] = plan.columns.offset(first_column + thread, plan.column_strides);
  }
  __syncthreads();
  for (std::uint32_t element = thread; element < size; element += kBlockThreads) {
    std::uint32_t column = element;
    const std::uint32_t position = plan.tile_positions.peel(column);
    if (position < positions && column < columns) {
      tile[position * pitch + column] = values[position_offsets[position] + column_offsets[column]];
    }
  }
  __syncthreads();
  for (std::uint32_t element = thread; element < size; element += kBlockThreads) {
    std::uint32_t position = element;
    const std::uint32_t column = plan.tile_columns.peel(position);
    if (position < positions && column < columns) {
      packed[std::int64_t{first_position + position} * plan.columns.size + first_column + column] =
          tile[position * pitch + column];
    }
  }
}

}  // namespace wavecheck::kernels::indexing
