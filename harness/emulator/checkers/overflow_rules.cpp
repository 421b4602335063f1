#include "harness/emulator/checkers/overflow_rules.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>

#include "harness/emulator/execution/lanewise.hpp"

namespace wavecheck::emulator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using enum OverflowRule;

static_assert(std::ranges::count(kOpcodes, kGrows, &OpcodeRow::overflow) == 4,
              "`may_overflow_in`, `exact_result` and the checker's report need a case for each");

/// The lanes in which `test(a, b)` has its top bit set. There nearly never is one.
template <typename U, typename Test>
[[gnu::always_inline]] inline LaneMask lanes_where(const Wave& wave, const Register& a,
                                                   const Register& b, const Test& test) {
  constexpr int kTop = (8 * sizeof(U)) - 1;
  const auto search = [&](const auto& value) {
    U any = 0;
    for (int lane = 0; lane < kLanesAtOnce; ++lane) any |= value(lane);
    if (wave.width == kMaxLanes) {
      for (int lane = kLanesAtOnce; lane < kMaxLanes; ++lane) any |= value(lane);
    }
    if (any >> kTop == 0) return LaneMask{0};
    LaneMask lanes = 0;
    for (uint64_t lane = 0; lane < kMaxLanes; ++lane)
      lanes |= LaneMask{value(lane) >> kTop} << lane;
    return lanes;
  };
  const U x = a.scalar<U>();
  const U y = b.scalar<U>();
  const U* xs = a.varying<U>();
  const U* ys = b.varying<U>();
  if (a.uniform() && b.uniform()) return -LaneMask{test(x, y) >> kTop};
  if (a.uniform()) return search([=](int lane) { return test(x, ys[lane]); });
  if (b.uniform()) return search([=](int lane) { return test(xs[lane], y); });
  return search([=](int lane) { return test(xs[lane], ys[lane]); });
}

template <typename U>
LaneMask may_overflow_in(const Wave& wave, const Op& op) {
  const Register& first = wave[op.in[0]];
  const Register& second = wave[op.in[1]];
  // Without a promise, a negative result is in doubt too.
  const U negative = op.promises.no_signed_wrap ? 0 : ~U{0};
  if (op.code == Opcode::kAdd) {
    return lanes_where<U>(wave, first, second, [=](U a, U b) {
      return ((a ^ (a + b)) & (b ^ (a + b))) | ((a + b) & negative);
    });
  }
  if (op.code == Opcode::kSub) {
    return lanes_where<U>(wave, first, second, [=](U a, U b) {
      return ((a ^ b) & (a ^ (a - b))) | ((a - b) & negative);
    });
  }
  if constexpr (std::is_same_v<U, uint64_t>) {
    if (op.code == Opcode::kShl) return ~LaneMask{0};
    // Factors that fit 32 bits are safe.
    constexpr U kHalf = U{1} << 31;
    return lanes_where<U>(wave, first, second,
                          [](U a, U b) { return -(((a + kHalf) | (b + kHalf)) >> 32); });
  } else if (op.code == Opcode::kShl) {
    return lanes_where<U>(wave, first, second, [](U a, U b) { return -(a >> (~b % 32)) | a; });
  } else {
    return lanes_where<U>(wave, first, second, [=](U a, U b) {
      // Well below 2^31, so that the rounding of floats cannot hide a product that reaches it.
      constexpr float kSafe = 0x1.fp30F;
      const float product =
          static_cast<float>(static_cast<int32_t>(a)) * static_cast<float>(static_cast<int32_t>(b));
      return std::bit_cast<U>(kSafe - std::abs(product)) | ((a | b) & negative);
    });
  }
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
    const Register& input = wave[op.in[0]];
    return lanes_where<uint64_t>(wave, input, input,
                                 [](uint64_t a, uint64_t /*same*/) { return -(a >> 31); });
  }
  if (op.row().overflow != kGrows) return 0;
  if (!is_wide(op.type)) return may_overflow_in<uint32_t>(wave, op);
  return op.promises.no_signed_wrap ? may_overflow_in<uint64_t>(wave, op) : 0;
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
