// Conversions of 8-bit floats, and dot products of packed elements.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "harness/emulator/execution/elements.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::int64_t;
using std::uint32_t;

float from_float8(int64_t type, uint32_t bits) {
  return float_element(static_cast<ElementType>(type), bits);
}

/// `round` takes the magnitude in units of its last place to a whole number of them.
template <typename Round>
uint32_t to_float8(int64_t type, float value, bool saturates, const Round& round) {
  const auto format = Float8Format::of(static_cast<ElementType>(type));
  const uint32_t sign = std::signbit(value) ? Float8Format::kSign : 0;
  const uint32_t nan = format.is_fnuz ? Float8Format::kSign : sign | 0x7f;
  const uint32_t beyond = format.has_infinity ? sign | (format.greatest + 1) : nan;
  if (!std::isfinite(value)) return std::isnan(value) ? nan : beyond;
  const int least = 1 - format.bias;
  const int exponent = std::max(value == 0 ? least : std::ilogb(value), least);
  const double units = round(std::ldexp(double{std::abs(value)}, format.fraction_bits - exponent));
  // A fraction that rounds up to 2 carries into the exponent.
  const uint32_t bits = ((exponent - least) << format.fraction_bits) + static_cast<uint32_t>(units);
  if (bits > format.greatest) return saturates ? sign | format.greatest : beyond;
  return bits == 0 && format.is_fnuz ? 0 : sign | bits;
}

uint32_t to_nearest_float8(int64_t type, float value, uint32_t saturates) {
  return to_float8(type, value, saturates != 0, [](double units) { return std::rint(units); });
}

/// The leading bits of `noise` are added to those that the conversion drops.
uint32_t to_random_float8(int64_t type, float value, uint32_t saturates, uint32_t noise) {
  const int dropped = 23 - Float8Format::of(static_cast<ElementType>(type)).fraction_bits;
  const double addend = std::ldexp(noise >> (32 - dropped), -dropped);
  return to_float8(type, value, saturates != 0,
                   [=](double units) { return std::floor(units + addend); });
}

float float_dot(int64_t immediate, uint32_t a, uint32_t b, float sum) {
  const auto [first, second] = ElementTypes::decode(immediate);
  for (int shift = 0; shift < 32; shift += bits_of(first))
    sum = std::fma(float_element(first, a >> shift), float_element(second, b >> shift), sum);
  return sum;
}

template <bool Saturates>
uint32_t integer_dot(int64_t immediate, uint32_t a, uint32_t b, uint32_t c) {
  const auto [first, second] = ElementTypes::decode(immediate);
  const bool is_signed = integer_element(first, ~0U) < 0 || integer_element(second, ~0U) < 0;
  int64_t sum = is_signed ? int64_t{static_cast<std::int32_t>(c)} : int64_t{c};
  for (int shift = 0; shift < 32; shift += bits_of(first))
    sum += int64_t{integer_element(first, a >> shift)} * integer_element(second, b >> shift);
  if (!Saturates) return sum;
  return is_signed ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX)
                   : std::min<int64_t>(sum, UINT32_MAX);
}

}  // namespace

Handler element_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kFromFloat8: return configured_lanewise<from_float8>;
    case Opcode::kToFloat8: return configured_lanewise<to_nearest_float8>;
    case Opcode::kToRandomFloat8: return configured_lanewise<to_random_float8>;
    case Opcode::kFloatDot: return configured_lanewise<float_dot>;
    case Opcode::kDot: return configured_lanewise<integer_dot<false>>;
    case Opcode::kSaturatingDot: return configured_lanewise<integer_dot<true>>;
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
