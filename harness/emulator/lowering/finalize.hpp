#pragma once

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

/// Readies a program whose every value has a register of its own: drops unused arithmetic, packs
/// the values into few registers so that a wave stays in the host's cache, and sets the handlers.
void finalize(Program& program);

}  // namespace wavecheck::emulator
