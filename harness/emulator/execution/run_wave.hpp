#pragma once

#include <span>

#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator {

/// Runs operations that have no branch between them.
void run_ops(Wave& wave, std::span<const Op> ops);

/// Runs a wave until it passes a barrier or has no live lanes left.
void run_wave(Wave& wave);

}  // namespace wavecheck::emulator
