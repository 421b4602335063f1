// The types of the numbers that dot products, matrix instructions and conversions find packed in
// registers.
#pragma once

#include <cstdint>

namespace wavecheck::emulator {

enum class ElementType : std::uint8_t {
  kDouble,
  kFloat,
  kReducedFloat,  ///< xf32: a float of which only 10 bits of the fraction count.
  kHalf,
  kBFloat,
  kE4M3,      ///< fp8 of the Open Compute Project, which has no infinity.
  kE5M2,      ///< Its bf8.
  kE4M3Fnuz,  ///< Of half that size, with no infinity, and with one NaN in the place of -0.
  kE5M2Fnuz,
  kInt16,
  kUnsigned16,
  kInt8,
  kUnsigned8,
  kInt4,
  kUnsigned4,
};

/// The formats that a target's instructions mean by fp8 and bf8.
enum class Float8Family : std::uint8_t { kNone, kFnuz, kOcp };

constexpr ElementType float8_type(Float8Family family, bool is_bf8) {
  if (family == Float8Family::kFnuz)
    return is_bf8 ? ElementType::kE5M2Fnuz : ElementType::kE4M3Fnuz;
  return is_bf8 ? ElementType::kE5M2 : ElementType::kE4M3;
}

/// Of 8 bits or of 4.
constexpr ElementType integer_type(int bits, bool is_signed) {
  if (bits == 8) return is_signed ? ElementType::kInt8 : ElementType::kUnsigned8;
  return is_signed ? ElementType::kInt4 : ElementType::kUnsigned4;
}

constexpr bool is_integer(ElementType type) {
  return type >= ElementType::kInt16;
}

constexpr int bits_of(ElementType type) {
  using enum ElementType;
  switch (type) {
    case kDouble: return 64;
    case kFloat:
    case kReducedFloat: return 32;
    case kHalf:
    case kBFloat:
    case kInt16:
    case kUnsigned16: return 16;
    case kInt4:
    case kUnsigned4: return 4;
    default: return 8;
  }
}

/// Two element types as an operation's `immediate`.
struct ElementTypes {
  ElementType first = ElementType::kDouble;
  ElementType second = ElementType::kDouble;

  [[nodiscard]] constexpr std::int64_t encoded() const {
    return static_cast<int>(first) | (static_cast<int>(second) << 8);
  }
  static constexpr ElementTypes decode(std::int64_t immediate) {
    return {static_cast<ElementType>(immediate & 0xff),
            static_cast<ElementType>((immediate >> 8) & 0xff)};
  }
};

}  // namespace wavecheck::emulator
