#pragma once

#include <algorithm>
#include <vector>

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

/// Readies a program whose every value has a register of its own: drops unused arithmetic, packs
/// the values into few registers so that a wave stays in the host's cache, and sets the handlers.
void finalize(Program& program);

// Some of its steps.

/// Sets `BasicBlock::yields`, `Program::waits_for` and `Program::may_hand_over`. A loop may wait
/// for another thread if its end depends on an atomic or volatile read that it makes. Volatile
/// accesses to what it polls become atomic. Registers must not be packed yet.
void find_waiting_loops(Program& program);

/// Sets `BasicBlock::counts`. Registers must not be packed yet.
void find_counted_loops(Program& program);

/// Sets `Op::may_be_scalar`, under the same condition.
void find_scalar_loads(Program& program);

/// Sets what operations, carries and blocks say of flows, and gives the flows of each register.
/// Call it while each value still has a register of its own.
std::vector<Flows> mark_flows(Program& program);

template <typename Visit>
void for_each_op(Program& program, const Visit& visit) {
  std::ranges::for_each(program.prologue, visit);
  for (BasicBlock& block : program.blocks) std::ranges::for_each(block.ops, visit);
}

/// Sets `Op::is_fixed` and what goes with it, once the flows are marked. Gives the registers that
/// must keep their values throughout.
std::vector<bool> find_fixed_values(Program& program);

/// Sets `Program::routes`, once nothing else will change.
void lay_out_routes(Program& program);

}  // namespace wavecheck::emulator
