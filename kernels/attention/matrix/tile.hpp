// All that attention knows of matrix units: a wave multiplies 16 x 16 tiles. Device code only.
//
//   sums[row][column] += the sum over k of left[row][k] * right[column][k]
//
// The factors are fp16 or bf16, and the sums fp32. A lane has kLaneRows rows of the sums, and 4
// columns of each. A back end defines these, and the whole wave must call those that take a tile.
//
//   kHasUnits                         Whether the chip being compiled for has the units
//   kWaveLanes, kLaneRows
//   row_of(i), column_of(j)           Where a lane's sums[i][j] lies in the tile
//   across_row(value, combine)        Combines the values of the lanes that share a row
//   load_left(shared, pitch)          From shared[row * pitch + k]
//   load_right(shared, pitch)         From shared[column * pitch + k]
//   load_transposed(shared, pitch)    A right factor, from shared[k * pitch + column]
//   narrow<Format>(sums)              Rounds sums to a left factor, whose k is their column
//   multiply_add<Format>(sums, left, right)
//   start_copy(shared, global)        Of 4 or 16 bytes. It may be under way until the next line.
//   finish_copies()                   Waits for the block's copies, and is a barrier
//   fast_exp2(power)                  A subnormal result may be 0
//
// Rows in shared memory are aligned to 16 bytes.
#pragma once

#if defined(__HIP_PLATFORM_NVIDIA__) || defined(WAVECHECK_PTX_STAND_INS)
#include "kernels/attention/matrix/tile_mma.hpp"
#else
#include "kernels/attention/matrix/tile_mfma.hpp"
#endif

namespace wavecheck::kernels::tile {

inline constexpr int kSize = 16;
inline constexpr int kLaneColumns = 4;
static_assert(kWaveLanes * kLaneRows * kLaneColumns == kSize * kSize);

template <typename T>
using PerRow = Array<T, kLaneRows>;

}  // namespace wavecheck::kernels::tile
