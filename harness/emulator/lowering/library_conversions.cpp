// Conversions that pack several results into a register, or take their inputs from a part of one.
#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {

std::optional<Scalars> lower_packed_conversion(Arithmetic& arithmetic, const PackedCall& call) {
  const Scalars& in = call.arguments;
  if (call.name == "llvm.amdgcn.cvt.pkrtz") {
    return Scalars{arithmetic.to_half(in[0], Rounding::kTowardZero),
                   arithmetic.to_half(in[1], Rounding::kTowardZero)};
  }
  return std::nullopt;
}

}  // namespace wavecheck::emulator
