#include "harness/emulator/execution/math_functions.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace wavecheck::emulator {
namespace {

struct Entry {
  std::string_view name;
  MathFunction function;
};

/// sin(pi x), exact at the multiples of one half.
double sin_pi(double x) {
  const double turn = std::remainder(x, 2.0);
  const double folded = std::abs(turn) > 0.5 ? std::copysign(1.0, turn) - turn : turn;
  return std::sin(std::numbers::pi * folded);
}

double cos_pi(double x) {
  return sin_pi(0.5 - std::abs(std::remainder(x, 2.0)));
}

int exponent_of(double x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return std::isfinite(x) ? exponent : 0;
}

double next_float(double x, double y) {
  return std::nextafter(static_cast<float>(x), static_cast<float>(y));
}

/// V_TRIG_PREOP_F64: a segment of 53 bits of 2/pi. The first starts at the first bit that matters
/// to the angle `x`.
double two_over_pi_segment(double x, double segment) {
  constexpr std::array<std::uint64_t, 19> kFraction = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  constexpr int kKnownBits = 1201;
  constexpr int kSegmentBits = 53;
  // Biased exponents: above the first, leading bits give whole turns; from the second on, the
  // result is scaled to stay normal.
  constexpr int kSkipsAbove = 1077;
  constexpr int kScaledFrom = 1968;
  const auto exponent = static_cast<int>((std::bit_cast<std::uint64_t>(x) >> 52) & 0x7ff);
  const int first =
      ((static_cast<int>(segment) & 31) * kSegmentBits) + std::max(exponent - kSkipsAbove, 0);
  std::uint64_t bits = 0;
  for (int at = first; at < first + kSegmentBits; ++at) {
    bits = (bits << 1) | (at < kKnownBits ? (kFraction[at / 64] >> (63 - (at % 64))) & 1 : 0);
  }
  return std::ldexp(static_cast<double>(bits),
                    (exponent >= kScaledFrom ? 128 : 0) - kSegmentBits - first);
}

constexpr std::array kFunctions = {
    Entry{"acos", [](double x, double) { return std::acos(x); }},
    Entry{"acosh", [](double x, double) { return std::acosh(x); }},
    Entry{"asin", [](double x, double) { return std::asin(x); }},
    Entry{"asinh", [](double x, double) { return std::asinh(x); }},
    Entry{"atan", [](double x, double) { return std::atan(x); }},
    Entry{"atan2", [](double x, double y) { return std::atan2(x, y); }},
    Entry{"atanh", [](double x, double) { return std::atanh(x); }},
    Entry{"cbrt", [](double x, double) { return std::cbrt(x); }},
    Entry{"ceil", [](double x, double) { return std::ceil(x); }},
    Entry{"cos", [](double x, double) { return std::cos(x); }},
    Entry{"cosh", [](double x, double) { return std::cosh(x); }},
    Entry{"cospi", [](double x, double) { return cos_pi(x); }},
    Entry{"costurns", [](double x, double) { return cos_pi(2 * x); }},
    Entry{"erf", [](double x, double) { return std::erf(x); }},
    Entry{"erfc", [](double x, double) { return std::erfc(x); }},
    Entry{"exp", [](double x, double) { return std::exp(x); }},
    Entry{"exp10", [](double x, double) { return std::pow(10.0, x); }},
    Entry{"exp2", [](double x, double) { return std::exp2(x); }},
    Entry{"expm1", [](double x, double) { return std::expm1(x); }},
    Entry{"fdim", [](double x, double y) { return std::fdim(x, y); }},
    Entry{"floor", [](double x, double) { return std::floor(x); }},
    Entry{"fmod", [](double x, double y) { return std::fmod(x, y); }},
    Entry{"frexp_exp", [](double x, double) -> double { return exponent_of(x); }},
    Entry{"frexp_mant", [](double x, double) { return std::ldexp(x, -exponent_of(x)); }},
    Entry{"hypot", [](double x, double y) { return std::hypot(x, y); }},
    Entry{"ilogb", [](double x, double) -> double { return std::ilogb(x); }},
    Entry{"ldexp", [](double x, double y) { return std::ldexp(x, static_cast<int>(y)); }},
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the sign that it leaves in a global is never read.
    Entry{"lgamma", [](double x, double) { return std::lgamma(x); }},
    Entry{"log", [](double x, double) { return std::log(x); }},
    Entry{"log10", [](double x, double) { return std::log10(x); }},
    Entry{"log1p", [](double x, double) { return std::log1p(x); }},
    Entry{"log2", [](double x, double) { return std::log2(x); }},
    Entry{"logb", [](double x, double) { return std::logb(x); }},
    Entry{"modf_fraction", [](double x, double whole) { return std::modf(x, &whole); }},
    Entry{"ncdf", [](double x, double) { return std::erfc(-x / std::numbers::sqrt2) / 2; }},
    Entry{"nextafter_f32", next_float},
    Entry{"nextafter_f64", [](double x, double y) { return std::nextafter(x, y); }},
    Entry{"pow", [](double x, double y) { return std::pow(x, y); }},
    Entry{"rcbrt", [](double x, double) { return 1 / std::cbrt(x); }},
    Entry{"rcp", [](double x, double) { return 1 / x; }},
    Entry{"remainder", [](double x, double y) { return std::remainder(x, y); }},
    Entry{"rhypot", [](double x, double y) { return 1 / std::hypot(x, y); }},
    Entry{"rint", [](double x, double) { return std::rint(x); }},
    Entry{"round", [](double x, double) { return std::round(x); }},
    Entry{"rsqrt", [](double x, double) { return 1 / std::sqrt(x); }},
    Entry{"sin", [](double x, double) { return std::sin(x); }},
    Entry{"sinh", [](double x, double) { return std::sinh(x); }},
    Entry{"sinpi", [](double x, double) { return sin_pi(x); }},
    Entry{"sinturns", [](double x, double) { return sin_pi(2 * x); }},
    Entry{"tan", [](double x, double) { return std::tan(x); }},
    Entry{"tanh", [](double x, double) { return std::tanh(x); }},
    Entry{"tgamma", [](double x, double) { return std::tgamma(x); }},
    Entry{"trig.preop", two_over_pi_segment},
    Entry{"trunc", [](double x, double) { return std::trunc(x); }},
};

}  // namespace

std::optional<int> find_math_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Entry::name);
  if (found == kFunctions.end()) return std::nullopt;
  return static_cast<int>(found - kFunctions.begin());
}

MathFunction math_function(std::int64_t number) {
  return kFunctions[number & ~kRoundedMath].function;
}

std::string_view math_function_name(std::int64_t number) {
  return kFunctions[number & ~kRoundedMath].name;
}

}  // namespace wavecheck::emulator
