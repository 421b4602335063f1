#include <algorithm>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {

void find_scalar_loads(Program& program) {
  // A phi is left out: it may hold one value in a run and still differ by lane to the compiler.
  std::vector<bool> is_uniform(program.register_count);
  for_each_op(program, [&](Op& op) {
    const OpcodeRow& row = op.row();
    if (row.effect == Effect::kPure || row.effect == Effect::kByBlock) {
      is_uniform[op.result] =
          std::ranges::all_of(op.in, [&](Reg reg) { return reg == kNoReg || is_uniform[reg]; });
    } else if (op.code == Opcode::kLoad || op.code == Opcode::kCopy) {
      op.may_be_scalar =
          !op.promises.is_volatile && is_uniform[op.in[op.code == Opcode::kCopy ? 2 : 0]];
    }
  });
}

}  // namespace wavecheck::emulator
