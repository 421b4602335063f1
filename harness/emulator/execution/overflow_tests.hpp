// Cheap tests of whether integer arithmetic may have overflowed: if so, the top bit of `doubt` is
// set. Without a promise of no signed wrap, a negative result is in doubt too.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

template <typename U>
constexpr bool has_top_bit(U value) {
  return value >> ((8 * sizeof(U)) - 1) != 0;
}

constexpr bool overflow_matters(const Op& op) {
  return op.promises.no_signed_wrap || op.flows.wraps;
}

constexpr std::uint64_t doubt_of_cut(std::uint64_t value) {
  return -(value >> 31);
}

namespace overflow_tests {

template <typename U, bool Promised>
struct Sum {
  static U result(U a, U b) { return a + b; }
  static U doubt(U a, U b) { return ((a ^ (a + b)) & (b ^ (a + b))) | (Promised ? 0 : a + b); }
};

template <typename U, bool Promised>
struct Difference {
  static U result(U a, U b) { return a - b; }
  static U doubt(U a, U b) { return ((a ^ b) & (a ^ (a - b))) | (Promised ? 0 : a - b); }
};

template <typename U>
struct Shift {
  static constexpr U kBits = 8 * sizeof(U);
  static U result(U a, U b) { return a << (b % kBits); }
  static U doubt(U a, U b) { return -(a >> (~b % kBits)) | a; }
};

template <typename U, bool Promised>
struct Product {
  static U result(U a, U b) { return a * b; }
  static U doubt(U a, U b) {
    if constexpr (sizeof(U) == sizeof(std::uint64_t)) {
      // Factors that fit 32 bits are safe.
      constexpr U kHalf = U{1} << 31;
      return -(((a + kHalf) | (b + kHalf)) >> 32);
    } else {
      // Well below 2^31, so that the rounding of floats cannot hide a product that reaches it.
      constexpr float kSafe = 0x1.fp30F;
      const float product = static_cast<float>(static_cast<std::int32_t>(a)) *
                            static_cast<float>(static_cast<std::int32_t>(b));
      return std::bit_cast<U>(kSafe - std::abs(product)) | (Promised ? 0 : a | b);
    }
  }
};

template <typename Result, typename U, bool Promised, typename Use>
Result choose(Opcode code, const Use& use) {
  static_assert(std::ranges::count(kOpcodes, OverflowRule::kGrows, &OpcodeRow::overflow) == 4,
                "this, `exact_result` and the checker's report need a case for each");
  if (code == Opcode::kAdd) return use.template operator()<U, Sum<U, Promised>>();
  if (code == Opcode::kSub) return use.template operator()<U, Difference<U, Promised>>();
  if (code == Opcode::kShl) return use.template operator()<U, Shift<U>>();
  return use.template operator()<U, Product<U, Promised>>();
}

}  // namespace overflow_tests

/// Gives `use<U, Arithmetic>()` for an operation that can overflow, and else `Result()`.
template <typename Result, typename Use>
Result with_arithmetic(const Op& op, const Use& use) {
  using overflow_tests::choose;
  if (op.row().overflow != OverflowRule::kGrows) return Result();
  if (is_wide(op.type))
    return op.promises.no_signed_wrap ? choose<Result, std::uint64_t, true>(op.code, use)
                                      : Result();
  return op.promises.no_signed_wrap ? choose<Result, std::uint32_t, true>(op.code, use)
                                    : choose<Result, std::uint32_t, false>(op.code, use);
}

}  // namespace wavecheck::emulator
