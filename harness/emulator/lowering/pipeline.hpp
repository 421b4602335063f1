// Our own short list of passes. The usual ones assume that a kernel is correct: they delete a read
// whose value is dropped, pick a value for what is undefined and widen an index that would
// overflow. These make the code fast to emulate and leave such faults in it.
#pragma once

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <set>
#include <vector>

#include "harness/base/source_blocks.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

class Pipeline {
 public:
  /// Inlines every call that can be, and puts variables in registers. Each loop then has one latch,
  /// and its values leave it through phis. Throws ModuleError if the bitcode is damaged.
  void prepare_kernel(llvm::Function& kernel, const Profile& profile);

 private:
  /// Callees come first, and once, so the kernels of a module share the work.
  void prepare(llvm::Function& function);
  void inline_calls(llvm::Function& function);

  std::set<const llvm::Function*> started_;
  std::set<const llvm::Function*> finished_;
};

/// Gives a probe to each block that counts, in every kernel and in all that those may call. Its
/// first argument is the block's id. Throws ModuleError if the bitcode is damaged.
std::vector<SourceFunction> add_probes(llvm::Module& module);

/// Reads the function's body. Throws ModuleError if the bitcode is damaged.
void materialize(llvm::Function& function);

/// A list, so that the function may be changed on the way through it.
template <typename T>
std::vector<T*> all_of_kind(llvm::Function& function) {
  std::vector<T*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = llvm::dyn_cast<T>(&instruction)) found.push_back(match);
  }
  return found;
}

/// The most threads that a block of the kernel may have.
std::uint32_t launch_bound(const llvm::Function& kernel);

/// Without any `kNewerPrefix`.
llvm::StringRef true_name(const llvm::Function& function);

/// Whether it is a call behind HIP's `threadIdx` or its kin, which LLVM does not know to be pure.
bool asks_position(const llvm::Instruction& instruction);

// The steps. Those that return a bool say whether they changed anything.

/// Stores a frozen poison in each variable where its life begins. Unlike the `undef` that SROA
/// would supply, no pass folds it away.
void mark_unset_variables(llvm::Function& function);
/// Removes the marks of variables that stayed in memory.
void remove_marks(llvm::Function& function);
/// Splits sincos, frexp and modf in two, so that their second result needs no memory.
void split_double_results(llvm::Function& function);
/// Reads a struct argument in place where each thread would read its own copy.
bool forward_argument_copies(llvm::Function& function);
/// Keeps in memory a variable that is accessed at a constant offset beyond its end, because SROA
/// would delete the access.
void pin_overrun_variables(llvm::Function& function);
/// Turns loads, stores and atomics through a buffer descriptor into plain ones.
void expand_buffer_accesses(llvm::Function& function, const Profile& profile);
/// Turns Triton's transposing reads of shared memory, and its loads straight into it, into plain
/// ones.
void expand_tile_calls(llvm::Function& function, const Profile& profile);
/// Gives each load a `kIdleWavesMark`.
void mark_idle_waves(llvm::Function& kernel, const Profile& profile);
/// Turns inline assembly that is a load or a store into a plain one.
void expand_assembly_accesses(llvm::Function& function);
/// Turns the atomic intrinsics into LLVM's own instructions.
void expand_atomic_calls(llvm::Function& function);
/// Evaluates both sides of `a && b` and `a || b` where `a` may be unset and `b` is plain
/// arithmetic, so that a `b` which decides the outcome excuses `a`.
void join_conditions(llvm::Function& function);
/// Moves a read of a fixed place in shared memory into the branch that alone uses its value, as the
/// compiler does. Libraries pass such a value in all waves to a function that uses it in one, and
/// the reads that are dropped would race with that wave's next write.
void sink_shared_reads(llvm::Function& function);
/// Folds constants and branches, and deletes unused arithmetic but no reads.
bool fold(llvm::Function& function);

inline constexpr unsigned kSharedAddressSpace = 3;
/// Of a kernel that Triton compiled. Its blocks have one axis, and its buffers stand for pointers.
inline constexpr const char* kTilesAttribute = "wavecheck-tiles";
/// The metadata that becomes `Op::idle_waves`.
inline constexpr const char* kIdleWavesMark = "wavecheck.idle";
/// The empty function that a pinned variable is passed to.
inline constexpr const char* kPinFunction = "wavecheck.pin";
/// A call of a function whose name starts so is refused as what the rest of the name says.
inline constexpr const char* kRefusalPrefix = "wavecheck.refuse.";
/// What follows it is the name of an intrinsic that our LLVM would misread.
inline constexpr const char* kNewerPrefix = "wavecheck.newer.";
/// HIP's `assert` calls this to print and trap. It is reported as a whole, not inlined.
inline constexpr const char* kAssertFunction = "__assert_fail";

}  // namespace wavecheck::emulator
