// The NVIDIA instructions that the tiles are made of, from sm_80 on. Device code only.
// kernels/tests/ptx_stand_ins.hpp has the same functions for the emulator.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <type_traits>

#include "kernels/common/array.hpp"
#include "kernels/common/formats.hpp"

namespace wavecheck::kernels::ptx {

__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Four 8 x 8 matrices. Lane i gives the address of row i % 8 of matrix i / 8.
template <bool Transposed>
__device__ __forceinline__ Array<std::uint32_t, 4> ldmatrix(const std::uint16_t* row) {
  Array<std::uint32_t, 4> r;
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
  return r;
}

/// C += A B, where A is 16 x 16 and B is 16 x 8.
template <typename Format>
__device__ __forceinline__ void mma(Array<float, 4>& c, const Array<std::uint32_t, 4>& a,
                                    std::uint32_t b0, std::uint32_t b1) {
  if constexpr (std::is_same_v<Format, Fp16>) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  } else {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
}

/// Rounds two values into one register, the first into its lower half.
template <typename Format>
__device__ __forceinline__ std::uint32_t cvt(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (std::is_same_v<Format, Fp16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

/// Starts a copy from global to shared memory, of 4 or 16 bytes.
template <typename T>
__device__ __forceinline__ void cp_async(T* to, const T* from) {
  const auto global = __cvta_generic_to_global(from);
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(global)
                 : "memory");
  } else {
    static_assert(sizeof(T) == 4);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(to)), "l"(global)
                 : "memory");
  }
}

__device__ __forceinline__ void cp_async_wait_all() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

/// exp2f, without its care for subnormal results.
__device__ __forceinline__ float ex2(float power) {
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(power));
  return result;
}

__device__ __forceinline__ float shfl_bfly(float value, int distance) {
  return __shfl_xor_sync(~0U, value, distance);
}

}  // namespace wavecheck::kernels::ptx
