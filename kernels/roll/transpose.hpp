// The roll kernel for inputs whose innermost axis in memory is not the output's. A block reads its
// tile in the input's order and writes it in the output's, through shared memory. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/bits.hpp"
#include "kernels/roll/plan.hpp"
#include "kernels/roll/wrap.hpp"

namespace wavecheck::kernels {

/// A unit's offset is its row's plus its column's. Shifts and strides end here, so the work for
/// each unit does not grow with the rank.
struct TileOffsets {
  Array<std::int64_t, 1 << kMaxTransposeRowBits> row_in;
  Array<std::int64_t, 1 << kMaxTransposeRowBits> row_out;
  Array<std::int64_t, 1 << kMaxTransposeColumnBits> column_in;
};

/// The rows and columns of the matrix that a tile holds.
struct TileWindow {
  Cell first;
  Cell count;
};

/// Entries past the matrix's edge repeat the last one inside, so that loads need no test.
__device__ __forceinline__ void fill_offsets(TileOffsets& offsets, const RollTranspose& plan,
                                             const TileWindow& window, std::uint32_t thread) {
  // Rows go to the last threads, so that other waves do the columns meanwhile.
  if (const std::uint32_t row = kBlockThreads - 1 - thread; row < 1U << plan.row_bits) {
    std::uint32_t rest = window.first.row + at_most(row, window.count.row - 1);
    std::int64_t in = 0;
    std::int64_t out = plan.out_start + window.first.column;
    for (int axis = plan.column_rank; axis < plan.rank; ++axis) {
      const std::uint32_t coordinate = plan.axes[axis].extent.peel(rest);
      in += source_offset<std::int64_t>(plan.axes[axis], coordinate);
      out += coordinate * plan.out_strides[axis];
    }
    offsets.row_in[row] = in;
    offsets.row_out[row] = out;
  }
  for (std::uint32_t column = thread; column < 1U << plan.column_bits; column += kBlockThreads) {
    std::uint32_t rest = window.first.column + at_most(column, window.count.column - 1);
    std::int64_t in = 0;
    for (int axis = 0; axis < plan.column_rank; ++axis) {
      in += peel_offset<std::int64_t>(plan.axes[axis], rest);
    }
    offsets.column_in[column] = in;
  }
}

template <typename Unit, int PerThread>
__global__ __launch_bounds__(kBlockThreads) void roll_transpose_kernel(const Unit* __restrict__ in,
                                                                       Unit* __restrict__ out,
                                                                       const RollTranspose plan,
                                                                       std::uint32_t first_tile) {
  constexpr int kUnits = kBlockThreads * PerThread;
  __shared__ Array<Unit, kUnits + kUnits / kColumnsPerPad> staged;
  __shared__ TileOffsets offsets;

  const std::uint32_t thread = threadIdx.x;
  std::uint32_t tile = first_tile + blockIdx.x;
  TileWindow window{};
  window.first.column = plan.column_tiles.peel(tile) << plan.column_bits;
  window.first.row = tile << plan.row_bits;
  window.count = {at_most(plan.rows - window.first.row, 1U << plan.row_bits),
                  at_most(plan.columns - window.first.column, 1U << plan.column_bits)};
  fill_offsets(offsets, plan, window, thread);
  __syncthreads();

  const Cell read = cell_of(plan, plan.lead_bits, thread);
  Array<Unit, PerThread> values{};
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const Cell step = plan.reads[k].cell;
    values[k] =
        in[offsets.row_in[read.row + step.row] + offsets.column_in[read.column + step.column]];
  }
  const std::uint32_t read_place = read.row * plan.pitch + read.column;
#pragma unroll
  for (int k = 0; k < PerThread; ++k) staged[read_place + plan.reads[k].place] = values[k];
  __syncthreads();

  const Cell write = cell_of(plan, 0, thread);
  const std::uint32_t write_place = write.row * plan.pitch + write.column;
#pragma unroll
  for (int k = 0; k < PerThread; ++k) {
    const std::uint32_t row = write.row + plan.writes[k].cell.row;
    const std::uint32_t column = write.column + plan.writes[k].cell.column;
    const std::int64_t offset = wrap(offsets.row_out[row] + column, plan.size);
    const Unit value = staged[write_place + plan.writes[k].place];
    if (row < window.count.row && column < window.count.column) out[offset] = value;
  }
}

}  // namespace wavecheck::kernels
