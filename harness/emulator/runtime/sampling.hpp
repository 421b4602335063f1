// Runs a launch, in full or as a sample of its blocks.
#pragma once

#include <string>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/execution/executor.hpp"

namespace wavecheck::emulator {

struct Outcome {
  Coverage coverage = Coverage::kFull;
  std::string note;
};

/// Throws Fault. `observers` must start with the bounds checker.
Outcome run_launch(Dispatch& dispatch, bool sampled, GlobalMemory& memory, Observers& observers,
                   Workspace& workspace);

}  // namespace wavecheck::emulator
