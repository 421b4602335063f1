#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// The operations on one width. As on the GPU, shift counts wrap and nothing traps.
template <typename U>
struct Integer {
  using S = std::make_signed_t<U>;
  static constexpr int kBits = sizeof(U) * 8;

  static U move(U a) { return a; }
  static U select(uint32_t condition, U a, U b) {
    const U all = U{0} - condition;
    return (a & all) | (b & ~all);
  }
  static U add(U a, U b) { return a + b; }
  static U sub(U a, U b) { return a - b; }
  static U mul(U a, U b) { return a * b; }
  static U unsigned_mul_high(U a, U b) {
    using Double = std::conditional_t<kBits == 32, uint64_t, __uint128_t>;
    return static_cast<U>((Double{a} * b) >> kBits);
  }
  static S signed_mul_high(S a, S b) {
    using Double = std::conditional_t<kBits == 32, std::int64_t, __int128_t>;
    return static_cast<S>((Double{a} * b) >> kBits);
  }

  /// Division by zero gives all ones.
  static U udiv(U a, U b) {
    const U by_zero = U{0} - U{b == 0};
    if constexpr (kBits == 32) {
      // Exact, since the quotient of two 32-bit numbers is never within a rounding of the next
      // integer; and unlike integer division it vectorises.
      return static_cast<U>(static_cast<double>(a) / static_cast<double>(b | by_zero)) | by_zero;
    } else {
      return (a / (b | by_zero)) | by_zero;
    }
  }
  static U urem(U a, U b) { return a - (udiv(a, b) * b); }
  static U sdiv(U a, U b) {
    const U sign_a = ashr(a, kBits - 1);
    const U sign_b = ashr(b, kBits - 1);
    const U sign = sign_a ^ sign_b;
    return (udiv((a ^ sign_a) - sign_a, (b ^ sign_b) - sign_b) ^ sign) - sign;
  }
  static U srem(U a, U b) { return a - (sdiv(a, b) * b); }

  static U shl(U a, U b) { return a << (b % kBits); }
  static U lshr(U a, U b) { return a >> (b % kBits); }
  static U ashr(U a, U b) { return static_cast<U>(static_cast<S>(a) >> (b % kBits)); }
  static U bit_and(U a, U b) { return a & b; }
  static U bit_or(U a, U b) { return a | b; }
  static U bit_xor(U a, U b) { return a ^ b; }
  static U pop_count(U a) { return std::popcount(a); }
  static U leading_zeros(U a) { return std::countl_zero(a); }
  static U trailing_zeros(U a) { return std::countr_zero(a); }
  static U byte_swap(U a) { return static_cast<U>(__builtin_bswap64(a) >> (64 - kBits)); }
  static U bit_reverse(U a) {
    for (const int step : {1, 2, 4}) {
      const U low_halves = ~U{0} / ((U{1} << step) + 1);
      a = ((a >> step) & low_halves) | ((a & low_halves) << step);
    }
    return byte_swap(a);
  }
  static uint32_t equal(U a, U b) { return a == b ? 1 : 0; }
  static uint32_t not_equal(U a, U b) { return a != b ? 1 : 0; }

  template <auto Function>
  static Handler vector_if_narrow() {
    if constexpr (kBits == 32) {
      return lanewise<Function>;
    } else {
      return active_lanewise<Function>;
    }
  }
};

template <typename T>
struct Ordered {
  static T min(T a, T b) { return std::min(a, b); }
  static T max(T a, T b) { return std::max(a, b); }
  static uint32_t less(T a, T b) { return a < b ? 1 : 0; }
  static uint32_t less_equal(T a, T b) { return a <= b ? 1 : 0; }
};

template <typename Index>
void index(Wave& wave, const Op& op) {
  Register& base = wave[op.in[0]];
  Register& position = wave[op.in[1]];
  const auto shift = static_cast<int>(op.immediate);
  const auto scale = [shift](Index at) { return static_cast<uint64_t>(at) << shift; };
  if (base.uniform() && position.uniform()) {
    wave[op.result].set_uniform(base.scalar<uint64_t>() + scale(position.scalar<Index>()));
    return;
  }
  const auto* positions = position.read<Index>();
  auto* out = wave[op.result].write<uint64_t>();
  if (base.uniform()) {
    const auto start = base.scalar<uint64_t>();
    assign_lanes(out, wave.width, [=](int lane) { return start + scale(positions[lane]); });
  } else {
    const auto* bases = base.read<uint64_t>();
    assign_lanes(out, wave.width, [=](int lane) { return bases[lane] + scale(positions[lane]); });
  }
}

template <typename U>
Handler handler_of_width(Opcode code) {
  using I = Integer<U>;
  using Unsigned = Ordered<U>;
  using Signed = Ordered<typename I::S>;
  switch (code) {
    case Opcode::kMove: return lanewise<I::move>;
    case Opcode::kSelect: return lanewise<I::select>;
    case Opcode::kAdd: return lanewise<I::add>;
    case Opcode::kSub: return lanewise<I::sub>;
    case Opcode::kMul: return lanewise<I::mul>;
    case Opcode::kUMulHigh: return I::template vector_if_narrow<I::unsigned_mul_high>();
    case Opcode::kSMulHigh: return I::template vector_if_narrow<I::signed_mul_high>();
    case Opcode::kUDiv: return I::template vector_if_narrow<I::udiv>();
    case Opcode::kSDiv: return I::template vector_if_narrow<I::sdiv>();
    case Opcode::kURem: return I::template vector_if_narrow<I::urem>();
    case Opcode::kSRem: return I::template vector_if_narrow<I::srem>();
    case Opcode::kShl: return lanewise<I::shl>;
    case Opcode::kLShr: return lanewise<I::lshr>;
    case Opcode::kAShr: return lanewise<I::ashr>;
    case Opcode::kAnd: return lanewise<I::bit_and>;
    case Opcode::kOr: return lanewise<I::bit_or>;
    case Opcode::kXor: return lanewise<I::bit_xor>;
    case Opcode::kUMin: return lanewise<Unsigned::min>;
    case Opcode::kUMax: return lanewise<Unsigned::max>;
    case Opcode::kSMin: return lanewise<Signed::min>;
    case Opcode::kSMax: return lanewise<Signed::max>;
    case Opcode::kPopCount: return active_lanewise<I::pop_count>;
    case Opcode::kLeadingZeros: return active_lanewise<I::leading_zeros>;
    case Opcode::kTrailingZeros: return active_lanewise<I::trailing_zeros>;
    case Opcode::kBitReverse: return active_lanewise<I::bit_reverse>;
    case Opcode::kByteSwap: return active_lanewise<I::byte_swap>;
    case Opcode::kEqual: return lanewise<I::equal>;
    case Opcode::kNotEqual: return lanewise<I::not_equal>;
    case Opcode::kULess: return lanewise<Unsigned::less>;
    case Opcode::kULessEqual: return lanewise<Unsigned::less_equal>;
    case Opcode::kSLess: return lanewise<Signed::less>;
    case Opcode::kSLessEqual: return lanewise<Signed::less_equal>;
    default: return nullptr;
  }
}

}  // namespace

Handler integer_ops(const Op& op) {
  switch (op.code) {
    case Opcode::kIndex: return index<uint64_t>;
    case Opcode::kIndexSigned: return index<std::int32_t>;
    case Opcode::kIndexUnsigned: return index<uint32_t>;
    default:
      return is_wide(op.type) ? handler_of_width<uint64_t>(op.code)
                              : handler_of_width<uint32_t>(op.code);
  }
}

}  // namespace wavecheck::emulator
