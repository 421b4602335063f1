// Much of a kernel only works out where a thread stands in its block: its lane, its row of a tile,
// its place in shared memory. That is the same in every block and every turn of a loop.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"

namespace wavecheck::emulator {

std::vector<bool> find_fixed_values(Program& program) {
  // Each may take a register for good, and the host's caches hold only so many.
  constexpr std::size_t kMostFixed = 4096;
  constexpr std::uint32_t kPrologue = ~0U;
  std::vector<bool> fixed(program.register_count);
  std::vector<bool> kept(program.register_count);
  std::vector<std::uint32_t> homes(program.register_count, kPrologue);
  for (const Op& op : program.prologue) fixed[op.result] = true;
  const auto is_fixed = [&](Reg reg) { return reg == kNoReg || fixed[reg]; };
  const auto keep = [&](Reg reg) {
    if (reg != kNoReg && fixed[reg] && homes[reg] != kPrologue) kept[reg] = true;
  };
  std::size_t count = 0;
  for (std::uint32_t at = 0; at < program.blocks.size(); ++at) {
    BasicBlock& block = program.blocks[at];
    for (Op& op : block.ops) {
      const Effect effect = op.row().effect;
      op.is_fixed = (effect == Effect::kPure || effect == Effect::kByLane) && !op.flows.data &&
                    std::ranges::all_of(op.in, is_fixed) && count++ < kMostFixed;
      op.has_fixed_address = op.row().addresses == 1 && is_fixed(op.in[0]);
      for (const Reg input : op.in) {
        if (input != kNoReg && (!op.is_fixed || homes[input] != at)) keep(input);
      }
      for (const Part& part : parts_read(op)) keep(part.reg);
      if (op.is_fixed) {
        fixed[op.result] = true;
        homes[op.result] = at;
      }
    }
    for (const Exit& exit : block.exits) {
      keep(exit.condition);
      for (const Carry& carry : exit.carries) keep(carry.from);
    }
  }
  return kept;
}

}  // namespace wavecheck::emulator
