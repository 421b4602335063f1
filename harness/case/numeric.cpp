#include "harness/case/numeric.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "harness/base/vectorised.hpp"

namespace wavecheck {
namespace {

/// A 16-bit floating format, with `kFraction` stored significand bits.
template <int kFraction>
struct Narrow {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr std::uint64_t kInfinity = 0x7fffU >> kFraction << kFraction;
  static constexpr int kDropped = 52 - kFraction;
  static constexpr std::uint64_t kRebias = std::uint64_t{1023 - kBias} << 52U;
  static constexpr double kSmallestNormal = std::bit_cast<double>(kRebias + (1ULL << 52U));
  static constexpr double kQuantum = kSmallestNormal / (1 << kFraction);

  /// With no branch, so that a loop of them is done in vectors.
  static std::uint16_t from(double value) {
    constexpr auto kLeastNormal = std::bit_cast<std::uint64_t>(kSmallestNormal);
    constexpr auto kWideInfinity =
        std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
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
    double size = std::bit_cast<double>((bits << kDropped) + kRebias);
    if (bits < 1U << kFraction) size = static_cast<double>(bits) * kQuantum;
    if (bits == kInfinity) size = std::numeric_limits<double>::infinity();
    if (bits > kInfinity) size = std::numeric_limits<double>::quiet_NaN();
    return (element & 0x8000U) != 0 ? -size : size;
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
  }
}

}  // namespace

double unit_roundoff(DType dtype) {
  return std::ldexp(1.0, -info_of(dtype).precision);
}

double smallest_normal(DType dtype) {
  return std::ldexp(1.0, 1 - info_of(dtype).max_exponent);
}

double largest_finite(DType dtype) {
  return std::ldexp(2 - 2 * unit_roundoff(dtype), info_of(dtype).max_exponent);
}

WAVECHECK_VECTORISED void narrow(std::span<const double> values, DType dtype, std::byte* elements) {
  with_format(dtype, [=](auto format) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto element = format.from(values[i]);
      std::memcpy(elements + i * sizeof element, &element, sizeof element);
    }
  });
}

void widen(const std::byte* elements, DType dtype, std::span<double> values) {
  with_format(dtype, [&](auto format) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      decltype(format.from(0)) element{};
      std::memcpy(&element, elements + i * sizeof element, sizeof element);
      values[i] = format.to(element);
    }
  });
}

}  // namespace wavecheck
