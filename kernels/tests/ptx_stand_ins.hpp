// The functions of kernels/attention/matrix/ptx.hpp, made of shuffles, for an AMD wave of 32. With
// them the emulator checks the NVIDIA kernels, all but their inline assembly. The layouts are those
// of CUTLASS's traits for SM80_16x8x16 and for SM75's LDSM.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/array.hpp"
#include "kernels/common/packet.hpp"

#define WAVECHECK_PTX_STAND_INS

namespace wavecheck::kernels::ptx {

__device__ __forceinline__ std::uint32_t of_lane(std::uint32_t value, int lane) {
  return __builtin_amdgcn_ds_bpermute(lane * 4, static_cast<int>(value));
}

/// A lane's group of four, and its place in it.
__device__ __forceinline__ int group() {
  return static_cast<int>(threadIdx.x % 32 / 4);
}
__device__ __forceinline__ int member() {
  return static_cast<int>(threadIdx.x % 4);
}

template <bool Transposed>
__device__ __forceinline__ Array<std::uint32_t, 4> ldmatrix(const std::uint16_t* row) {
  // One read, as the instruction makes it, for the checks of bounds, alignment and races.
  const Words own = *reinterpret_cast<const Words*>(row);
  static_cast<void>(own);
  const auto address = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(row));
  const auto element = [&](int matrix, int i, int j) -> std::uint32_t {
    const auto bytes = static_cast<std::int32_t>(of_lane(address, matrix * 8 + i) - address);
    return row[(bytes >> 1) + j];
  };
  Array<std::uint32_t, 4> r;
#pragma unroll
  for (int matrix = 0; matrix < 4; ++matrix) {
    const int pair = 2 * member();
    r[matrix] = Transposed
                    ? element(matrix, pair, group()) | element(matrix, pair + 1, group()) << 16
                    : element(matrix, group(), pair) | element(matrix, group(), pair + 1) << 16;
  }
  return r;
}

template <typename Format>
__device__ __forceinline__ void mma(Array<float, 4>& c, const Array<std::uint32_t, 4>& a,
                                    std::uint32_t b0, std::uint32_t b1) {
#pragma unroll 1
  for (int k = 0; k < 16; ++k) {
    // A[m][k] and B[k][n] are in member k % 8 / 2 of group m % 8, and of group n.
    const auto element = [&](std::uint32_t low_k, std::uint32_t high_k, int of_group) {
      const std::uint32_t pair = of_lane(k < 8 ? low_k : high_k, 4 * of_group + (k >> 1 & 3));
      return Format::widen(static_cast<std::uint16_t>(pair >> (k & 1) * 16));
    };
    const float upper = element(a[0], a[2], group());
    const float lower = element(a[1], a[3], group());
    const float even = element(b0, b1, 2 * member());
    const float odd = element(b0, b1, 2 * member() + 1);
    c = {fmaf(upper, even, c[0]), fmaf(upper, odd, c[1]), fmaf(lower, even, c[2]),
         fmaf(lower, odd, c[3])};
  }
}

template <typename Format>
__device__ __forceinline__ std::uint32_t cvt(float low, float high) {
  return Format::narrow(low) | std::uint32_t{Format::narrow(high)} << 16;
}

/// As early as the real one may land. The latest is at the barrier that follows the wait.
template <typename T>
__device__ __forceinline__ void cp_async(T* to, const T* from) {
  *to = *from;
}
__device__ __forceinline__ void cp_async_wait_all() {}

__device__ __forceinline__ float ex2(float power) {
  return power < -126 ? 0.0F : exp2f(power);
}

__device__ __forceinline__ float shfl_bfly(float value, int distance) {
  return __shfl_xor(value, distance);
}

}  // namespace wavecheck::kernels::ptx
