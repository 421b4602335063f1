#include "harness/emulator/checkers/overflow_rules.hpp"

#include <array>
#include <limits>
#include <optional>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/execution/overflow_tests.hpp"

namespace wavecheck::emulator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using enum OverflowRule;

/// The lanes in which `test(a, b)` has its top bit set.
template <typename U, typename Test>
LaneMask lanes_where(const Wave& wave, Register& a, Register& b, const Test& test) {
  constexpr int kTop = (8 * sizeof(U)) - 1;
  if (a.uniform() && b.uniform()) return -LaneMask{test(a.scalar<U>(), b.scalar<U>()) >> kTop};
  alignas(kVectorBytes) std::array<uint32_t, kMaxLanes> holds;  // NOLINT(*-member-init)
  const U* xs = a.read<U>();
  const U* ys = b.read<U>();
  assign_lanes(holds.data(), wave.width,
               [=](int lane) { return static_cast<uint32_t>(test(xs[lane], ys[lane]) >> kTop); });
  return true_lanes(holds.data(), wave.width);
}

/// In 64 bits. None if that overflows too, or for an operation such as a mask or a remainder, which
/// makes a wrap deliberate.
std::optional<int64_t> exact_result(const Op& op, int64_t a, int64_t b) {
  if (op.row().overflow == kMasks) return std::nullopt;
  int64_t result = a;
  bool lost = false;
  if (op.code == Opcode::kAdd) lost = __builtin_add_overflow(a, b, &result);
  if (op.code == Opcode::kSub) lost = __builtin_sub_overflow(a, b, &result);
  if (op.code == Opcode::kMul) lost = __builtin_mul_overflow(a, b, &result);
  if (op.code == Opcode::kShl) lost = __builtin_mul_overflow(a, uint64_t{1} << (b & 63), &result);
  return lost ? std::nullopt : std::optional(result);
}

/// A 32-bit value is right if it widens to what 64-bit arithmetic would have given.
Overflow widened(Overflow narrow, int32_t held, bool is_signed) {
  const int64_t wide = is_signed ? int64_t{held} : int64_t{static_cast<uint32_t>(held)};
  return wide == narrow.exact ? Overflow() : narrow;
}

}  // namespace

LaneMask may_overflow(const Wave& wave, const Op& op) {
  if (op.row().overflow == kCuts) {
    Register& input = wave.registers[op.in[0]];
    return lanes_where<uint64_t>(wave, input, input,
                                 [](uint64_t a, uint64_t /*same*/) { return doubt_of_cut(a); });
  }
  return with_arithmetic<LaneMask>(op, [&]<typename U, typename Arithmetic>() {
    return lanes_where<U>(wave, wave.registers[op.in[0]], wave.registers[op.in[1]],
                          [](U a, U b) { return Arithmetic::doubt(a, b); });
  });
}

Overflow overflow_of(const Wave& wave, const Op& op, int lane, Overflow a, Overflow b) {
  if (a.is_signed()) return a;
  if (b.is_signed()) return b;
  const auto narrow = [&](int input) { return wave[op.in[input]].get<int32_t>(lane); };
  const auto held = [&](int input) -> int64_t {
    if (op.in[input] == kNoReg) return 0;
    return is_wide(op.type) ? wave[op.in[input]].get<int64_t>(lane) : narrow(input);
  };
  const OverflowRule rule = op.row().overflow;
  const bool extends_sign = op.row().signs == Signs::kSigned;
  if (rule == kWidens) return widened(a, narrow(0), extends_sign);
  if (rule == kScales) return a.cause != nullptr ? a : widened(b, narrow(1), extends_sign);
  if (op.promises.no_signed_wrap) {
    const auto result = exact_result(op, held(0), held(1));
    if (!result || (!is_wide(op.type) && *result != static_cast<int32_t>(*result))) return {&op};
  }
  const Overflow& inherited = a.cause != nullptr ? a : b;
  if (is_wide(op.type) && rule != kCuts) return rule == kMasks ? Overflow() : inherited;
  const bool a_is_followed = a.cause != nullptr && rule != kCuts;
  const auto exact =
      exact_result(op, a_is_followed ? a.exact : held(0), b.cause != nullptr ? b.exact : held(1));
  if (!exact || (*exact >= 0 && *exact <= std::numeric_limits<int32_t>::max())) return {};
  if (inherited.cause != nullptr) return {inherited.cause, *exact};
  // Signed arithmetic has every right to a negative result.
  return op.promises.no_signed_wrap ? Overflow() : Overflow{&op, *exact};
}

}  // namespace wavecheck::emulator
