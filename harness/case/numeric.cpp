#include "harness/case/numeric.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "harness/base/vectorised.hpp"

namespace wavecheck {
namespace {

constexpr auto kWideInfinity =
    std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
constexpr auto kWideNan = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());

/// A 16-bit floating format, with `kFraction` stored significand bits.
template <int kFraction>
struct Narrow {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr std::uint64_t kInfinity = 0x7fffU >> kFraction << kFraction;
  static constexpr int kDropped = 52 - kFraction;
  static constexpr std::uint64_t kRebias = std::uint64_t{1023 - kBias} << 52U;
  static constexpr double kSmallestNormal = std::bit_cast<double>(kRebias + (1ULL << 52U));
  static constexpr double kQuantum = kSmallestNormal / (1 << kFraction);

  /// With no branch, here or in `to`, so that a loop of them is done in vectors.
  static std::uint16_t from(double value) {
    constexpr auto kLeastNormal = std::bit_cast<std::uint64_t>(kSmallestNormal);
    // Its last place is the quantum, so adding it rounds to a count of those.
    constexpr double kRounder = kQuantum * 0x1p52;
    const std::uint64_t sign = std::bit_cast<std::uint64_t>(value) >> 63U << 15U;
    const auto size = std::bit_cast<std::uint64_t>(std::abs(value));
    const std::uint64_t subnormal = std::bit_cast<std::uint64_t>(std::abs(value) + kRounder) -
                                    std::bit_cast<std::uint64_t>(kRounder);
    // A carry out of the fraction moves into the exponent, which is the right answer.
    const std::uint64_t half = (1ULL << (kDropped - 1)) - 1 + (size >> kDropped & 1U);
    const std::uint64_t normal = (size - kRebias + half) >> kDropped;
    const std::uint64_t is_subnormal = size < kLeastNormal ? ~0ULL : 0;
    const std::uint64_t quiet = size > kWideInfinity ? 1U << (kFraction - 1) : 0;
    return sign | quiet |
           std::min((subnormal & is_subnormal) | (normal & ~is_subnormal), kInfinity);
  }

  static double to(std::uint16_t element) {
    const std::uint64_t bits = element & 0x7fffU;
    const auto subnormal = std::bit_cast<std::uint64_t>(static_cast<std::int32_t>(bits) * kQuantum);
    const std::uint64_t is_subnormal = bits < 1U << kFraction ? ~0ULL : 0;
    const std::uint64_t finite =
        (subnormal & is_subnormal) | (((bits << kDropped) + kRebias) & ~is_subnormal);
    const std::uint64_t special = bits > kInfinity ? kWideNan : kWideInfinity;
    return std::bit_cast<double>((bits < kInfinity ? finite : special) |
                                 std::uint64_t{element} >> 15U << 63U);
  }
};

/// An 8-bit floating format whose largest finite value has the code `kLargest`. One whose codes are
/// all finite has no -0, and that is its NaN. A value that is too large becomes infinity if there
/// is one, and otherwise NaN.
template <int kFraction, int kBias, unsigned kLargest>
struct Tiny {
  static constexpr unsigned kSign = 0x80;
  static constexpr bool kHasOneZero = kLargest == kSign - 1;
  static constexpr bool kHasInfinity = kLargest < kSign - 2;

  static std::uint8_t from(double value) {
    const unsigned sign = std::signbit(value) ? kSign : 0;
    const unsigned nan = kHasOneZero ? kSign : sign | (kSign - 1);
    if (std::isnan(value)) return nan;
    const double size = std::min(std::abs(value), 0x1p20);
    const int exponent = std::max(size == 0 ? -kBias : std::ilogb(size), 1 - kBias);
    // A carry out of the fraction moves into the exponent, which is the right answer.
    const unsigned code =
        (static_cast<unsigned>(exponent + kBias - 1) << kFraction) +
        static_cast<unsigned>(std::nearbyint(std::ldexp(size, kFraction - exponent)));
    if (code > kLargest) return kHasInfinity ? sign | (kLargest + 1) : nan;
    return code == 0 && kHasOneZero ? 0 : sign | code;
  }

  static double to(std::uint8_t element) {
    using Limits = std::numeric_limits<double>;
    if (kHasOneZero && element == kSign) return Limits::quiet_NaN();
    const unsigned code = element % kSign;
    const unsigned field = std::max(code >> kFraction, 1U);
    double size =
        std::ldexp(code - ((field - 1) << kFraction), static_cast<int>(field) - kBias - kFraction);
    if (code > kLargest)
      size = kHasInfinity && code == kLargest + 1 ? Limits::infinity() : Limits::quiet_NaN();
    return element >= kSign ? -size : size;
  }
};

template <typename Stored>
struct Cast {
  static Stored from(double value) {
    if constexpr (std::is_integral_v<Stored>) {
      return static_cast<Stored>(static_cast<std::int64_t>(value));
    } else {
      return static_cast<Stored>(value);
    }
  }
  static double to(Stored element) { return static_cast<double>(element); }
};

struct Boolean {
  static std::uint8_t from(double value) { return value > 0 ? 1 : 0; }
  static double to(std::uint8_t element) { return element; }
};

struct Complex {
  static std::array<double, 2> from(double value) { return {value, 0}; }
  static double to(std::array<double, 2> element) { return element[0]; }
};

template <typename Action>
void with_format(DType dtype, Action action) {
  switch (dtype) {
    case DType::f32: return action(Cast<float>{});
    case DType::f16: return action(Narrow<10>{});
    case DType::bf16: return action(Narrow<7>{});
    case DType::f64: return action(Cast<double>{});
    case DType::u8: return action(Cast<std::uint8_t>{});
    case DType::i32: return action(Cast<std::int32_t>{});
    case DType::i64: return action(Cast<std::int64_t>{});
    case DType::c128: return action(Complex{});
    case DType::boolean: return action(Boolean{});
    case DType::i8: return action(Cast<std::int8_t>{});
    case DType::i16: return action(Cast<std::int16_t>{});
    case DType::u16: return action(Cast<std::uint16_t>{});
    case DType::u32: return action(Cast<std::uint32_t>{});
    case DType::u64: return action(Cast<std::uint64_t>{});
    case DType::e4m3fn: return action(Tiny<3, 7, 0x7e>{});
    case DType::e4m3fnuz: return action(Tiny<3, 8, 0x7f>{});
    case DType::e5m2: return action(Tiny<2, 15, 0x7b>{});
    case DType::e5m2fnuz: return action(Tiny<2, 16, 0x7f>{});
  }
}

}  // namespace

double unit_roundoff(DType dtype) {
  return std::ldexp(1.0, -info_of(dtype).precision);
}

double smallest_normal(DType dtype) {
  if (!is_fp8(dtype)) return std::ldexp(1.0, 1 - info_of(dtype).max_exponent);
  const auto code = static_cast<std::byte>(1 << (info_of(dtype).precision - 1));
  double value = 0;
  widen(&code, dtype, {&value, 1});
  return value;
}

double largest_finite(DType dtype) {
  const int places_short = dtype == DType::e4m3fn ? 2 : 1;  // Its last code is NaN.
  return std::ldexp(2 - 2 * places_short * unit_roundoff(dtype), info_of(dtype).max_exponent);
}

std::int64_t largest_integer(DType dtype) {
  const bool is_unsigned = dtype == DType::u8 || dtype == DType::u16 || dtype == DType::u32;
  return std::numeric_limits<std::int64_t>::max() >>
         (64 - 8 * size_of(dtype) - (is_unsigned ? 1 : 0));
}

double rounded_to(DType dtype, double value) {
  std::array<std::byte, size_of(DType::c128)> element{};
  narrow({&value, 1}, dtype, element.data());
  widen(element.data(), dtype, {&value, 1});
  return value;
}

WAVECHECK_VECTORISED void narrow(std::span<const double> values, DType dtype, std::byte* elements) {
  with_format(dtype, [=](auto format) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto element = format.from(values[i]);
      std::memcpy(elements + i * sizeof element, &element, sizeof element);
    }
  });
}

WAVECHECK_VECTORISED void widen(const std::byte* elements, DType dtype, std::span<double> values) {
  with_format(dtype, [=](auto format) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      decltype(format.from(0)) element{};
      std::memcpy(&element, elements + i * sizeof element, sizeof element);
      values[i] = format.to(element);
    }
  });
}

}  // namespace wavecheck
