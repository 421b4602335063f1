// Arithmetic that rounds up, down or toward zero.
#include <array>
#include <cfenv>
#include <cmath>
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/small_floats.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

template <typename T>
T directed(std::int64_t what, T first, T second, T third) {
  constexpr std::array kHostModes = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  // Being volatile keeps the arithmetic between the two changes of mode.
  const volatile T a = first;
  const volatile T b = second;
  const volatile T c = third;
  volatile T result = 0;
  const int before = std::fegetround();
  std::fesetround(kHostModes[what >> 8]);
  switch (static_cast<Opcode>(what & 0xff)) {
    case Opcode::kFAdd: result = a + b; break;
    case Opcode::kFSub: result = a - b; break;
    case Opcode::kFMul: result = a * b; break;
    case Opcode::kFDiv: result = a / b; break;
    case Opcode::kSqrt: result = std::sqrt(a); break;
    default: result = std::fma(a, b, c);
  }
  std::fesetround(before);
  return result;
}

std::uint32_t directed_to_half(std::int64_t rounding, float value) {
  const std::uint32_t nearest = float_to_half(value);
  const float error = std::abs(half_to_float(nearest)) - std::abs(value);
  const Rounding outward = std::signbit(value) ? Rounding::kDown : Rounding::kUp;
  if (static_cast<Rounding>(rounding) == outward) return error < 0 ? nearest + 1 : nearest;
  return error > 0 ? nearest - 1 : nearest;
}

}  // namespace

Handler rounding_ops(const Op& op) {
  if (op.code == Opcode::kDirectedToHalf) return configured_lanewise<directed_to_half>;
  if (op.code != Opcode::kDirected) return nullptr;
  return is_wide(op.type) ? configured_lanewise<directed<double>>
                          : configured_lanewise<directed<float>>;
}

}  // namespace wavecheck::emulator
