// Marks the basic blocks of the source, before the pipeline copies and merges them. A probe is a
// call of `llvm.pseudoprobe`, which LLVM's utilities carry along and leave out of sizes.
#pragma once

#include <vector>

#include "harness/emulator/source_blocks.hpp"

namespace llvm {
class Module;
}

namespace wavecheck::emulator {

/// Gives a probe to each block that counts, in every kernel and in all that those may call. Its
/// first argument is the block's id. Throws ModuleError if the bitcode is damaged.
std::vector<SourceFunction> add_probes(llvm::Module& module);

}  // namespace wavecheck::emulator
