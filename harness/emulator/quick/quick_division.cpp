// Indices are as a rule small, and divided by an extent that all lanes share.
#include <bit>
#include <cstdint>

#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/quick/handlers.hpp"

namespace wavecheck::emulator {
namespace {

template <typename U, bool Remainder>
void divide_indices(Wave& wave, const Op& op) {
  constexpr U kLarge = ~U{0} << 31;
  const Register& dividends = wave[op.in[0]];
  const Register& divisors = wave[op.in[1]];
  const U divisor = divisors.scalar<U>();
  const U* values = dividends.varying<U>();
  if (dividends.uniform() || !divisors.uniform() || divisor == 0 ||
      ((divisor | or_of_lanes<U>(wave.active, wave.width, [=](int lane) { return values[lane]; })) &
       kLarge) != 0) {
    op.run(wave, op);
    return;
  }
  U* out = wave[op.result].write<U>();
  if (std::has_single_bit(divisor)) {
    const U shift = std::countr_zero(divisor);
    assign_lanes(out, wave.width, [=](int lane) {
      return Remainder ? values[lane] & (divisor - 1) : values[lane] >> shift;
    });
    return;
  }
  // The half keeps the quotient further from an integer than two roundings can move it.
  const double reciprocal = 1.0 / static_cast<std::int32_t>(divisor);
  assign_lanes(out, wave.width, [=](int lane) {
    const auto value = static_cast<std::int32_t>(values[lane] & ~kLarge);
    const auto quotient = static_cast<std::int32_t>((value + 0.5) * reciprocal);
    return static_cast<U>(Remainder ? value - (quotient * static_cast<std::int32_t>(divisor))
                                    : quotient);
  });
}

template <bool Remainder>
Handler division_of_type(Type type) {
  return is_wide(type) ? divide_indices<std::uint64_t, Remainder>
                       : divide_indices<std::uint32_t, Remainder>;
}

}  // namespace

Handler quick_division(const Op& op) {
  if (op.code == Opcode::kUDiv || op.code == Opcode::kSDiv) return division_of_type<false>(op.type);
  if (op.code == Opcode::kURem || op.code == Opcode::kSRem) return division_of_type<true>(op.type);
  return nullptr;
}

}  // namespace wavecheck::emulator
