// Values that move between memory and registers in one access. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/array.hpp"
#include "kernels/common/grid.hpp"

namespace wavecheck::kernels {

/// The widest access. clang keeps a native vector in one piece, and nvcc an aligned struct.
#ifdef __HIP_PLATFORM_NVIDIA__
struct alignas(kWidestAccess) Words : Array<std::uint32_t, 4> {};
#else
using Words = std::uint32_t __attribute__((ext_vector_type(4)));
#endif
static_assert(sizeof(Words) == kWidestAccess && alignof(Words) == kWidestAccess);

/// `Width` elements as raw bits, packed as in memory. It starts as zeros.
template <typename Bits, int Width>
class Packet {
 public:
  /// `stride` is 1, with a 16-byte aligned address, or 0, which repeats one element.
  __device__ __forceinline__ void load(const Bits* from, std::int64_t stride) {
    if (stride != 0) {
      words_ = *reinterpret_cast<const Words*>(from);
      return;
    }
    const Bits bits = *from;
#pragma unroll
    for (int i = 0; i < Width; ++i) put(i, bits);
  }

  /// `to` must be 16-byte aligned.
  __device__ __forceinline__ void store(Bits* to) const { *reinterpret_cast<Words*>(to) = words_; }

  [[nodiscard]] __device__ __forceinline__ Bits get(int i) const {
    return static_cast<Bits>(words_[i / kPerWord] >> (i % kPerWord * kBits));
  }

  /// Element `i` must still be zero.
  __device__ __forceinline__ void put(int i, Bits bits) {
    words_[i / kPerWord] |= std::uint32_t{bits} << (i % kPerWord * kBits);
  }

  /// Sets element `first`, and all after it, to zero.
  __device__ __forceinline__ void clear_from(int first) {
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const int kept = min(max(first - word * kPerWord, 0), kPerWord);
      words_[word] &= static_cast<std::uint32_t>((std::uint64_t{1} << (kept * kBits)) - 1);
    }
  }

 private:
  static_assert(sizeof(Bits) * Width == sizeof(Words));
  static constexpr int kBits = 8 * sizeof(Bits);
  static constexpr int kPerWord = Width / 4;

  Words words_{};
};

}  // namespace wavecheck::kernels
