// The device library's functions of one or two numbers. All are computed in double precision and
// rounded to the caller's type, so they are at least as accurate as AMD's, not identical to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace wavecheck::emulator {

/// A function of one number ignores its second argument.
using MathFunction = double (*)(double, double);

/// The number of the function that OCML calls `name`, without prefix or type: "sin", "pow".
/// "sinturns" and "costurns" are the hardware's, whose angles are in revolutions.
std::optional<int> find_math_function(std::string_view name);

/// Added to a function's number where its result is only rounded to a narrower type.
inline constexpr int kRoundedMath = 1 << 16;

MathFunction math_function(std::int64_t number);
std::string_view math_function_name(std::int64_t number);

}  // namespace wavecheck::emulator
