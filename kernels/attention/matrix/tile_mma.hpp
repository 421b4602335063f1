// The tiles of tile.hpp on NVIDIA's tensor cores. A product is two m16n8k16 instructions, side by
// side. Lane 4 g + t has rows g and g + 8, and columns 2 t, 2 t + 1, 2 t + 8 and 2 t + 9.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/array.hpp"
#ifndef WAVECHECK_PTX_STAND_INS
#include "kernels/attention/matrix/ptx.hpp"
#endif

namespace wavecheck::kernels::tile {

#if defined(WAVECHECK_PTX_STAND_INS) || __CUDA_ARCH__ >= 800
constexpr bool kHasUnits = true;
#else
constexpr bool kHasUnits = false;
#endif

inline constexpr int kWaveLanes = 32;
inline constexpr int kLaneRows = 2;

using Sums = Array<Array<float, 4>, kLaneRows>;
/// A register for each 8 x 8 quarter, with two neighbours along k. The quarters of a left factor go
/// down the rows first, and those of a right factor along k first.
using Factor = Array<std::uint32_t, 4>;

__device__ __forceinline__ int lane() {
  return static_cast<int>(threadIdx.x % kWaveLanes);
}
__device__ __forceinline__ int row_of(int i) {
  return lane() / 4 + i * 8;
}
__device__ __forceinline__ int column_of(int j) {
  return lane() % 4 * 2 + j % 2 + j / 2 * 8;
}

template <typename Combine>
__device__ __forceinline__ float across_row(float value, const Combine& combine) {
  value = combine(value, ptx::shfl_bfly(value, 1));
  return combine(value, ptx::shfl_bfly(value, 2));
}

__device__ __forceinline__ Factor load_left(const std::uint16_t* shared, int pitch) {
  return ptx::ldmatrix<false>(shared + lane() % 16 * pitch + lane() / 16 * 8);
}
__device__ __forceinline__ Factor load_right(const std::uint16_t* shared, int pitch) {
  return ptx::ldmatrix<false>(shared + (lane() % 8 + lane() / 16 * 8) * pitch + (lane() & 8));
}
__device__ __forceinline__ Factor load_transposed(const std::uint16_t* shared, int pitch) {
  return ptx::ldmatrix<true>(shared + lane() % 16 * pitch + lane() / 16 * 8);
}

template <typename Format>
__device__ __forceinline__ Factor narrow(const Sums& sums) {
  return {ptx::cvt<Format>(sums[0][0], sums[0][1]), ptx::cvt<Format>(sums[1][0], sums[1][1]),
          ptx::cvt<Format>(sums[0][2], sums[0][3]), ptx::cvt<Format>(sums[1][2], sums[1][3])};
}

template <typename Format>
__device__ __forceinline__ void multiply_add(Sums& sums, const Factor& left, const Factor& right) {
#pragma unroll
  for (int j = 0; j < 4; j += 2) {
    Array<float, 4> half{sums[0][j], sums[0][j + 1], sums[1][j], sums[1][j + 1]};
    ptx::mma<Format>(half, left, right[j], right[j + 1]);
    sums[0][j] = half[0];
    sums[0][j + 1] = half[1];
    sums[1][j] = half[2];
    sums[1][j + 1] = half[3];
  }
}

template <typename T>
__device__ __forceinline__ void start_copy(T* shared, const T* global) {
  ptx::cp_async(shared, global);
}

__device__ __forceinline__ void finish_copies() {
  ptx::cp_async_wait_all();
  __syncthreads();
}

__device__ __forceinline__ float fast_exp2(float power) {
  return ptx::ex2(power);
}

}  // namespace wavecheck::kernels::tile
