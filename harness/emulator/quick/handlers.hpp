// The quick executor's handlers. Each does what the family's does for the operations that it takes,
// and is null for the others. harness/tests/emulator/generated_test.cpp holds one to the other.
#pragma once

#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {

/// Each is in the file of its name.
Family quick_division, quick_halves, quick_math, quick_moves, quick_shuffle;

/// One that also sets `Wave::kDoubts`, where a value can go bad though its inputs are good.
Family doubting;

/// Sets `Op::quick` and `Op::watched`, once `Op::run` is.
void choose_quick_handlers(Op& op);

}  // namespace wavecheck::emulator
