// fp16 and bf16 as bits. Rounding is to nearest even, and a NaN stays one. The functions choose
// with masks, not branches, so that loops over them vectorise.
#pragma once

#include <bit>
#include <cstdint>

namespace wavecheck::emulator {
namespace small_floats {

inline constexpr std::uint32_t kFloatSign = 0x80000000;
inline constexpr std::uint32_t kFloatInfinity = 0x7f800000;
inline constexpr std::uint32_t kHalfSign = 0x8000;
inline constexpr std::uint32_t kHalfInfinity = 0x7c00;
inline constexpr std::uint32_t kHalfQuietNan = 0x7e00;
inline constexpr std::uint32_t kHalfLeastNormal = 0x0400;
inline constexpr std::uint32_t kBFloatQuietBit = 0x0040;
/// The fraction bits that a float has more than a half, and the difference of their biases.
inline constexpr int kExtraBits = 13;
inline constexpr std::uint32_t kRebias = (127 - 15) << 23;

constexpr std::uint32_t choose(bool condition, std::uint32_t a, std::uint32_t b) {
  const std::uint32_t all = 0U - static_cast<std::uint32_t>(condition);
  return (a & all) | (b & ~all);
}

constexpr std::uint32_t shift_to_nearest_even(std::uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

inline float half_to_float(std::uint32_t half) {
  const std::uint32_t magnitude = half & (kHalfSign - 1);
  const float tiny = static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F;
  std::uint32_t bits = (magnitude << kExtraBits) + kRebias;
  bits = choose(magnitude >= kHalfInfinity, bits | kFloatInfinity, bits);
  bits = choose(magnitude < kHalfLeastNormal, std::bit_cast<std::uint32_t>(tiny), bits);
  return std::bit_cast<float>(bits | ((half & kHalfSign) << 16));
}

inline std::uint32_t float_to_half(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & ~kFloatSign;
  // Floats between 0.5 and 1 are 2^-24 apart, as subnormal halves are: the sum does the rounding.
  const std::uint32_t tiny = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                             std::bit_cast<std::uint32_t>(0.5F);
  std::uint32_t half = shift_to_nearest_even(magnitude - kRebias, kExtraBits);
  half = choose(half > kHalfInfinity, kHalfInfinity, half);
  half = choose(magnitude < std::bit_cast<std::uint32_t>(0x1p-14F), tiny, half);
  half = choose(magnitude > kFloatInfinity, kHalfQuietNan, half);
  return half | ((bits & kFloatSign) >> 16);
}

inline float bfloat_to_float(std::uint32_t bfloat) {
  return std::bit_cast<float>(bfloat << 16);
}

inline std::uint32_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return choose((bits & ~kFloatSign) > kFloatInfinity, (bits >> 16) | kBFloatQuietBit,
                shift_to_nearest_even(bits, 16));
}

}  // namespace small_floats

using small_floats::bfloat_to_float;
using small_floats::float_to_bfloat;
using small_floats::float_to_half;
using small_floats::half_to_float;

}  // namespace wavecheck::emulator
