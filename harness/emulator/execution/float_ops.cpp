#include <cmath>
#include <cstdint>
#include <limits>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/math_functions.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

/// Each operation rounds once, as written. A product is fused into a sum only where the source
/// asks for it, so the same expression gives the same bits in every kernel.
template <typename T>
struct Float {
  static T add(T a, T b) { return a + b; }
  static T sub(T a, T b) { return a - b; }
  static T mul(T a, T b) { return a * b; }
  static T div(T a, T b) { return a / b; }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
  static T sqrt(T a) { return std::sqrt(a); }
  // A NaN loses to a number, and -0 is less than +0. With no branch, so that loops vectorise.
  static T min(T a, T b) { return std::isnan(b) | (a < b) | ((a == b) & is_negative(a)) ? a : b; }
  static T max(T a, T b) { return std::isnan(b) | (a > b) | ((a == b) & is_negative(b)) ? a : b; }
  static bool is_negative(T a) { return std::copysign(T{1}, a) < 0; }
  /// V_MED3 gives the least of the numbers if there is a NaN.
  static T median(T a, T b, T c) {
    if (std::isunordered(a, b) || std::isnan(c)) return min(min(a, b), c);
    return max(min(a, b), min(max(a, b), c));
  }
  static T flush(T a) {
    return std::abs(a) < std::numeric_limits<T>::min() ? std::copysign(T{0}, a) : a;
  }
  static std::uint32_t equal(T a, T b) { return a == b ? 1 : 0; }
  static std::uint32_t less(T a, T b) { return a < b ? 1 : 0; }
  static std::uint32_t less_equal(T a, T b) { return a <= b ? 1 : 0; }
  static std::uint32_t unordered(T a, T b) { return std::isunordered(a, b) ? 1 : 0; }
};

void math(Wave& wave, const Op& op) {
  const MathFunction function = math_function(op.immediate);
  const Register& a = wave[op.in[0]];
  const Register& b = wave[op.in[1]];
  if (a.uniform() && b.uniform()) {
    wave[op.result].set_uniform(function(a.scalar<double>(), b.scalar<double>()));
    return;
  }
  auto* out = wave[op.result].write<double>();
  for_each_lane(wave.active,
                [&](int lane) { out[lane] = function(a.get<double>(lane), b.get<double>(lane)); });
}

template <typename T>
Handler handler_of_type(Opcode code) {
  using F = Float<T>;
  switch (code) {
    case Opcode::kFAdd: return lanewise<F::add>;
    case Opcode::kFSub: return lanewise<F::sub>;
    case Opcode::kFMul: return lanewise<F::mul>;
    case Opcode::kFDiv: return lanewise<F::div>;
    case Opcode::kFma: return lanewise<F::fma>;
    case Opcode::kSqrt: return lanewise<F::sqrt>;
    case Opcode::kFMin: return lanewise<F::min>;
    case Opcode::kFMax: return lanewise<F::max>;
    case Opcode::kFMedian: return active_lanewise<F::median>;
    case Opcode::kFlush: return lanewise<F::flush>;
    case Opcode::kFEqual: return lanewise<F::equal>;
    case Opcode::kFLess: return lanewise<F::less>;
    case Opcode::kFLessEqual: return lanewise<F::less_equal>;
    case Opcode::kFUnordered: return lanewise<F::unordered>;
    default: return nullptr;
  }
}

}  // namespace

Handler float_ops(const Op& op) {
  if (op.code == Opcode::kMath) return math;
  return is_wide(op.type) ? handler_of_type<double>(op.code) : handler_of_type<float>(op.code);
}

}  // namespace wavecheck::emulator
