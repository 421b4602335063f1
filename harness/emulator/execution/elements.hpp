// The values of packed elements. Each function reads the low bits of `bits`.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "harness/emulator/element_type.hpp"
#include "harness/emulator/execution/small_floats.hpp"

namespace wavecheck::emulator {

struct Float8Format {
  int fraction_bits = 0;
  int bias = 0;
  std::uint32_t greatest = 0;  ///< The bits of the greatest finite number.
  bool has_infinity = false;   ///< Its bits follow those.
  bool is_fnuz = false;

  static constexpr std::uint32_t kSign = 0x80;

  static constexpr Float8Format of(ElementType type) {
    if (type == ElementType::kE4M3) return {3, 7, 0x7e, false, false};
    if (type == ElementType::kE5M2) return {2, 15, 0x7b, true, false};
    if (type == ElementType::kE4M3Fnuz) return {3, 8, 0x7f, false, true};
    return {2, 16, 0x7f, false, true};
  }
};

inline float float8_to_float(Float8Format format, std::uint32_t bits) {
  using Limits = std::numeric_limits<float>;
  const std::uint32_t magnitude = bits & (Float8Format::kSign - 1);
  const bool is_negative = (bits & Float8Format::kSign) != 0;
  const auto exponent = static_cast<int>(magnitude >> format.fraction_bits);
  const std::uint32_t one = 1U << format.fraction_bits;
  const std::uint32_t units = exponent == 0 ? magnitude : one + (magnitude % one);
  const int scale = (exponent == 0 ? 1 : exponent) - format.bias - format.fraction_bits;
  float value = static_cast<float>(units) * std::bit_cast<float>((127 + scale) << 23);
  if (magnitude > format.greatest || (format.is_fnuz && is_negative && magnitude == 0)) {
    const bool is_infinite = format.has_infinity && magnitude == format.greatest + 1;
    value = is_infinite ? Limits::infinity() : Limits::quiet_NaN();
  }
  return is_negative ? -value : value;
}

/// Of a floating type of up to 32 bits.
inline float float_element(ElementType type, std::uint32_t bits) {
  switch (type) {
    case ElementType::kFloat: return std::bit_cast<float>(bits);
    case ElementType::kReducedFloat: {
      const auto whole = std::bit_cast<float>(bits);
      return std::isnan(whole) ? whole : std::bit_cast<float>(bits & 0xffffe000);
    }
    case ElementType::kHalf: return half_to_float(bits & 0xffff);
    case ElementType::kBFloat: return bfloat_to_float(bits);
    default: return float8_to_float(Float8Format::of(type), bits);
  }
}

inline std::int32_t integer_element(ElementType type, std::uint32_t bits) {
  const int spare = 32 - bits_of(type);
  const bool is_signed =
      type == ElementType::kInt16 || type == ElementType::kInt8 || type == ElementType::kInt4;
  return is_signed ? static_cast<std::int32_t>(bits << spare) >> spare
                   : static_cast<std::int32_t>((bits << spare) >> spare);
}

}  // namespace wavecheck::emulator
