#pragma once

#include "harness/emulator/lowering/globals.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/emulator/program.hpp"

namespace llvm {
class Function;
}

namespace wavecheck::emulator {

/// Translates a kernel that has been through the Pipeline. An instruction that cannot be executed
/// becomes a kRefuse, which stops a launch only if a lane reaches it.
Program lower_kernel(llvm::Function& kernel, Globals& globals, const Profile& profile);

}  // namespace wavecheck::emulator
