// The floating-point storage formats. Each widens its bits to fp32 exactly, and narrows from fp32
// to the nearest value, ties to even. Device code only.
//
// HIP's own half types are avoided on AMD: their headers and conversions differ between releases.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#ifdef __HIP_PLATFORM_NVIDIA__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace wavecheck::kernels {

struct Fp32 {
  using Bits = std::uint32_t;

  static __device__ __forceinline__ float widen(Bits bits) { return __uint_as_float(bits); }
  static __device__ __forceinline__ Bits narrow(float value) { return __float_as_uint(value); }
};

struct Fp16 {
  using Bits = std::uint16_t;

  static __device__ __forceinline__ float widen(Bits bits) {
#ifdef __HIP_PLATFORM_NVIDIA__
    return __half2float(__ushort_as_half(bits));
#else
    return static_cast<float>(__builtin_bit_cast(_Float16, bits));
#endif
  }

  static __device__ __forceinline__ Bits narrow(float value) {
#ifdef __HIP_PLATFORM_NVIDIA__
    return __half_as_ushort(__float2half_rn(value));
#else
    // A conversion straight after an fma is merged with it, on some paths and not on others, into
    // an instruction that may round differently. Going through the bits keeps the two apart.
    constexpr std::uint32_t kQuietBit = 1U << 22;
    const std::uint32_t bits = __float_as_uint(value);
    const float apart = __uint_as_float(__builtin_isnan(value) ? bits | kQuietBit : bits);
    return __builtin_bit_cast(Bits, static_cast<_Float16>(apart));
#endif
  }
};

/// The top half of an fp32.
struct Bf16 {
  using Bits = std::uint16_t;

  static __device__ __forceinline__ float widen(Bits bits) {
    return __uint_as_float(std::uint32_t{bits} << 16);
  }

  static __device__ __forceinline__ Bits narrow(float value) {
#ifdef __HIP_PLATFORM_NVIDIA__
    return __bfloat16_as_ushort(__float2bfloat16_rn(value));
#else
    // Just under half a unit, plus one if the kept half is odd, carries exactly when rounding goes
    // up. A NaN is set aside, because the carry could turn it into an infinity or a zero.
    constexpr std::uint32_t kUnderHalf = 0x7fff;
    constexpr std::uint32_t kNan = 0x7fff;
    const std::uint32_t bits = __float_as_uint(value);
    const std::uint32_t rounded = (bits + kUnderHalf + (bits >> 16 & 1)) >> 16;
    return static_cast<Bits>(__builtin_isnan(value) ? kNan : rounded);
#endif
  }
};

}  // namespace wavecheck::kernels
