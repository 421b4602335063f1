// The tiles of tile.hpp on AMD's matrix cores. The instruction forms the transposed product, with
// `right` as A and `left` as B, because its result then lies across the lanes just as a B does.
// Lane 16 g + r has row r, and columns 4 g to 4 g + 3.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include "kernels/common/array.hpp"
#include "kernels/common/formats.hpp"

namespace wavecheck::kernels::tile {

#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
constexpr bool kHasUnits = true;
#else
constexpr bool kHasUnits = false;
#endif

inline constexpr int kWaveLanes = 64;
inline constexpr int kLaneRows = 1;

using Sums = Array<float __attribute__((ext_vector_type(4))), kLaneRows>;
/// Four neighbours along k.
using Factor = std::uint16_t __attribute__((ext_vector_type(4)));

__device__ __forceinline__ int row_of(int /*i*/) {
  return static_cast<int>(threadIdx.x % 16);
}
__device__ __forceinline__ int column_of(int j) {
  return static_cast<int>(threadIdx.x % kWaveLanes / 16) * 4 + j;
}

template <typename Combine>
__device__ __forceinline__ float across_row(float value, const Combine& combine) {
  value = combine(value, __shfl_xor(value, 16));
  return combine(value, __shfl_xor(value, 32));
}

__device__ __forceinline__ Factor load_left(const std::uint16_t* shared, int pitch) {
  return *reinterpret_cast<const Factor*>(shared + row_of(0) * pitch + column_of(0));
}
__device__ __forceinline__ Factor load_right(const std::uint16_t* shared, int pitch) {
  return load_left(shared, pitch);
}
__device__ __forceinline__ Factor load_transposed(const std::uint16_t* shared, int pitch) {
  const std::uint16_t* first = shared + column_of(0) * pitch + row_of(0);
  return Factor{first[0], first[pitch], first[2 * pitch], first[3 * pitch]};
}

template <typename Format>
__device__ __forceinline__ Factor narrow(const Sums& sums) {
  return Factor{Format::narrow(sums[0][0]), Format::narrow(sums[0][1]), Format::narrow(sums[0][2]),
                Format::narrow(sums[0][3])};
}

template <typename Format>
__device__ __forceinline__ void multiply_add(Sums& sums, Factor left, Factor right) {
#ifdef __gfx90a__
  // This chip's fp16 and bf16 instructions flush subnormals, and with them every fp16 weight below
  // 2^-14. The fp32 one keeps them, at a quarter of the speed.
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    sums[0] = __builtin_amdgcn_mfma_f32_16x16x4f32(Format::widen(right[k]), Format::widen(left[k]),
                                                   sums[0], 0, 0, 0);
  }
#else
  if constexpr (std::is_same_v<Format, Fp16>) {
    using Halves = _Float16 __attribute__((ext_vector_type(4)));
    sums[0] = __builtin_amdgcn_mfma_f32_16x16x16f16(
        __builtin_bit_cast(Halves, right), __builtin_bit_cast(Halves, left), sums[0], 0, 0, 0);
  } else {
    using Shorts = std::int16_t __attribute__((ext_vector_type(4)));
    sums[0] = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(
        __builtin_bit_cast(Shorts, right), __builtin_bit_cast(Shorts, left), sums[0], 0, 0, 0);
  }
#endif
}

template <typename T>
__device__ __forceinline__ void start_copy(T* shared, const T* global) {
  *shared = *global;
}

__device__ __forceinline__ void finish_copies() {
  __syncthreads();
}

__device__ __forceinline__ float fast_exp2(float power) {
  return exp2f(power);
}

}  // namespace wavecheck::kernels::tile
