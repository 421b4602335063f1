#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/small_floats.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <typename To, typename From>
To convert(From value) {
  return static_cast<To>(value);
}

/// As the hardware converts: out of range saturates, and NaN gives 0.
template <typename To, typename From>
To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<From>(Limits::min())) return Limits::min();
  if (value >= static_cast<From>(Limits::max())) return Limits::max();
  return static_cast<To>(value);
}

/// The hardware has no conversion to 64 bits. The compiler converts the two words apart, and only
/// each of those saturates.
template <typename To, typename From>
uint64_t by_words(From value) {
  constexpr bool kByMagnitude = std::is_signed_v<To> && std::is_same_v<From, float>;
  using High = std::conditional_t<std::is_signed_v<To> && !kByMagnitude, int32_t, uint32_t>;
  const From whole = std::trunc(kByMagnitude ? std::abs(value) : value);
  const From high = std::floor(whole * From{0x1p-32});
  const uint64_t bits = (static_cast<uint64_t>(saturate<High>(high)) << 32) |
                        saturate<uint32_t>(std::fma(high, From{-0x1p32}, whole));
  return kByMagnitude && std::signbit(value) ? 0 - bits : bits;
}

/// Truncates, and sets the last bit if anything was lost.
float to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  if (std::isnan(value) || nearest == value) return nearest;
  const uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshoot) | 1);
}

template <typename To, typename Narrow, typename Wide>
Handler from_integer(const Op& op) {
  return is_wide(op.type) ? active_lanewise<convert<To, Wide>> : lanewise<convert<To, Narrow>>;
}

template <typename To>
Handler to_integer(const Op& op) {
  if constexpr (sizeof(To) == sizeof(uint64_t)) {
    return is_wide(op.type) ? active_lanewise<by_words<To, double>>
                            : active_lanewise<by_words<To, float>>;
  } else {
    return is_wide(op.type) ? active_lanewise<saturate<To, double>>
                            : active_lanewise<saturate<To, float>>;
  }
}

}  // namespace

Handler conversion_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kZeroExtend: return lanewise<convert<uint64_t, uint32_t>>;
    case Opcode::kSignExtend: return lanewise<convert<int64_t, int32_t>>;
    case Opcode::kTruncate: return lanewise<convert<uint32_t, uint64_t>>;
    case Opcode::kFloatToDouble: return lanewise<convert<double, float>>;
    case Opcode::kDoubleToFloat: return lanewise<convert<float, double>>;
    case Opcode::kDoubleToOddFloat: return active_lanewise<to_odd_float>;
    case Opcode::kHalfToFloat: return lanewise<half_to_float>;
    case Opcode::kFloatToHalf: return lanewise<float_to_half>;
    case Opcode::kFloatToBFloat: return lanewise<float_to_bfloat>;
    case Opcode::kSignedToFloat: return from_integer<float, int32_t, int64_t>(op);
    case Opcode::kSignedToDouble: return from_integer<double, int32_t, int64_t>(op);
    case Opcode::kUnsignedToFloat: return from_integer<float, uint32_t, uint64_t>(op);
    case Opcode::kUnsignedToDouble: return from_integer<double, uint32_t, uint64_t>(op);
    case Opcode::kToSigned32: return to_integer<int32_t>(op);
    case Opcode::kToSigned64: return to_integer<int64_t>(op);
    case Opcode::kToUnsigned32: return to_integer<uint32_t>(op);
    case Opcode::kToUnsigned64: return to_integer<uint64_t>(op);
    default: return nullptr;
  }
}

}  // namespace wavecheck::emulator
