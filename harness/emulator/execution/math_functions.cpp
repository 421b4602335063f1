#include "harness/emulator/execution/math_functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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

int exponent_of(double x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return std::isfinite(x) ? exponent : 0;
}

double next_float(double x, double y) {
  return std::nextafter(static_cast<float>(x), static_cast<float>(y));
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
    Entry{"cospi", [](double x, double) { return sin_pi(0.5 - std::abs(std::remainder(x, 2.0))); }},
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
    Entry{"tan", [](double x, double) { return std::tan(x); }},
    Entry{"tanh", [](double x, double) { return std::tanh(x); }},
    Entry{"tgamma", [](double x, double) { return std::tgamma(x); }},
    Entry{"trunc", [](double x, double) { return std::trunc(x); }},
};

}  // namespace

std::optional<int> find_math_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Entry::name);
  if (found == kFunctions.end()) return std::nullopt;
  return static_cast<int>(found - kFunctions.begin());
}

MathFunction math_function(int number) {
  return kFunctions[number].function;
}

}  // namespace wavecheck::emulator
