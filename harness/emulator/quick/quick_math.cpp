// Math functions on all lanes at once, with the same bits as the C library gives one by one.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/math_functions.hpp"
#include "harness/emulator/quick/handlers.hpp"

#if defined(WAVECHECK_HAS_LIBMVEC) && !defined(__clang__)
// NOLINTBEGIN(readability-identifier-naming): these are the C library's.
extern "C" {
#define WAVECHECK_VECTOR_FUNCTION(name) \
  [[gnu::simd("notinbranch"), gnu::const]] double vector_##name(double) noexcept asm(#name)
WAVECHECK_VECTOR_FUNCTION(cos);
WAVECHECK_VECTOR_FUNCTION(erf);
WAVECHECK_VECTOR_FUNCTION(exp);
WAVECHECK_VECTOR_FUNCTION(exp2);
WAVECHECK_VECTOR_FUNCTION(log);
WAVECHECK_VECTOR_FUNCTION(log2);
WAVECHECK_VECTOR_FUNCTION(sin);
WAVECHECK_VECTOR_FUNCTION(tanh);
}
// NOLINTEND(readability-identifier-naming)
#endif

namespace wavecheck::emulator {
namespace {

/// The vector functions are within 4 ulps of a double. So they round to the same float or half as
/// the scalar ones, except next to a float or halfway between two. Those lanes are done again.
template <double (*Function)(double), bool IsPower>
[[maybe_unused]] void rounded_math(Wave& wave, const Op& op) {
  constexpr std::uint64_t kHalfFloatUlp = std::uint64_t{1} << 28;
  constexpr std::uint64_t kMargin = 32;
  constexpr double kHarmless = 0.3;
  // Masked scores give exactly 0 there, which the library is slow to say.
  constexpr double kVanishing = -1100;
  const Register& input = wave[op.in[0]];
  if (input.uniform()) {
    op.run(wave, op);
    return;
  }
  const auto* in = input.varying<double>();
  auto* out = wave[op.result].write<double>();
  const int width = wave.width;
  const auto vanishes = [=](int lane) { return IsPower && in[lane] < kVanishing; };
  assign_lanes(out, width, [=](int lane) { return vanishes(lane) ? kHarmless : in[lane]; });
  for_each_lane(first_lanes(width) & ~wave.active, [=](int lane) { out[lane] = kHarmless; });
  for_wave(width, [=](int lane) { out[lane] = Function(out[lane]); });
  alignas(kVectorBytes) std::array<std::uint32_t, kMaxLanes> is_close;  // NOLINT(*-member-init)
  assign_lanes(is_close.data(), width, [=](int lane) {
    const auto bits = std::bit_cast<std::uint64_t>(out[lane]);
    if constexpr (IsPower) out[lane] = vanishes(lane) ? 0 : out[lane];
    return static_cast<std::uint32_t>((bits + kMargin) % kHalfFloatUlp < 2 * kMargin);
  });
  const MathFunction exact = math_function(op.immediate);
  for_each_lane(true_lanes(is_close.data(), width) & wave.active,
                [=](int lane) { out[lane] = exact(in[lane], in[lane]); });
}

struct ExactMath {
  static double ceil(double x) { return std::ceil(x); }
  static double floor(double x) { return std::floor(x); }
  static double rcp(double x) { return 1 / x; }
  static double rint(double x) { return std::rint(x); }
  static double rsqrt(double x) { return 1 / std::sqrt(x); }
  static double trunc(double x) { return std::trunc(x); }
};

}  // namespace

Handler quick_math(const Op& op) {
  if (op.code != Opcode::kMath) return nullptr;
  const std::string_view name = math_function_name(op.immediate);
  if (name == "ceil") return lanewise<ExactMath::ceil>;
  if (name == "floor") return lanewise<ExactMath::floor>;
  if (name == "rcp") return lanewise<ExactMath::rcp>;
  if (name == "rint") return lanewise<ExactMath::rint>;
  if (name == "rsqrt") return lanewise<ExactMath::rsqrt>;
  if (name == "trunc") return lanewise<ExactMath::trunc>;
#if defined(WAVECHECK_HAS_LIBMVEC) && !defined(__clang__)
  if ((op.immediate & kRoundedMath) == 0) return nullptr;
  if (name == "cos") return rounded_math<vector_cos, false>;
  if (name == "erf") return rounded_math<vector_erf, false>;
  if (name == "exp") return rounded_math<vector_exp, true>;
  if (name == "exp2") return rounded_math<vector_exp2, true>;
  if (name == "log") return rounded_math<vector_log, false>;
  if (name == "log2") return rounded_math<vector_log2, false>;
  if (name == "sin") return rounded_math<vector_sin, false>;
  if (name == "tanh") return rounded_math<vector_tanh, false>;
#endif
  return nullptr;
}

}  // namespace wavecheck::emulator
