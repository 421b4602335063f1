// The state that the files of lowering share. Each family of instructions is one function, which
// gives the scalars of the instruction's result or throws Unsupported.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "harness/emulator/lowering/globals.hpp"
#include "harness/emulator/lowering/program_builder.hpp"
#include "harness/emulator/lowering/scalars.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// One scalar of a type, and where it lies in memory.
struct Leaf {
  Scalar type;
  std::uint32_t offset = 0;
};

class Lowering {
 public:
  Lowering(Program& program, const Profile& profile, const llvm::DataLayout& layout,
           Globals& globals, ProgramBuilder::Reaches reaches);

  [[nodiscard]] Program& program() { return program_; }
  /// The target that the kernel was compiled for.
  [[nodiscard]] const Profile& profile() const { return arithmetic_.profile(); }
  [[nodiscard]] const llvm::DataLayout& layout() const { return layout_; }
  [[nodiscard]] ProgramBuilder& builder() { return builder_; }
  [[nodiscard]] Arithmetic& arithmetic() { return arithmetic_; }

  /// An integer of over 64 bits, or a buffer descriptor, is cut into words, the least significant
  /// first.
  [[nodiscard]] std::vector<Leaf> leaves(llvm::Type* type) const;
  [[nodiscard]] std::vector<Scalar> scalar_types(llvm::Type* type) const;

  Scalars scalars(const llvm::Value* value);
  Typed scalar(const llvm::Value* value) { return scalars(value).front(); }
  Scalars undefined(llvm::Type* type);
  void define(const llvm::Value* value, Scalars scalars) { values_[value] = std::move(scalars); }
  [[nodiscard]] bool is_defined(const llvm::Value* value) const { return values_.contains(value); }

  /// Adds a variable to the program, and gives its address.
  Typed add_local(Local local);
  /// Later operations belong to the source line of `instruction`.
  void move_to(const llvm::Instruction& instruction);

 private:
  Scalars constant(const llvm::Constant& value);
  Typed address_of(const llvm::GlobalVariable& variable);

  Program& program_;
  const llvm::DataLayout& layout_;
  Globals& globals_;
  ProgramBuilder builder_;
  Arithmetic arithmetic_;
  llvm::DenseMap<const llvm::Value*, Scalars> values_;
  /// By a line's file and number, and those of the kernel function's line that leads to it.
  using Line = std::pair<llvm::StringRef, unsigned>;
  std::map<std::pair<Line, Line>, std::uint32_t> sites_;
  Typed dynamic_shared_;
};

/// Translates a kernel that has been through the Pipeline. An instruction that cannot be executed
/// becomes a kRefuse, which stops a launch only if a lane reaches it.
Program lower_kernel(llvm::Function& kernel, Globals& globals, const Profile& profile);

/// Arithmetic, comparisons, casts, addresses, vectors and aggregates, as instruction or constant.
Scalars lower_operator(Lowering& lowering, const llvm::Operator& op);
/// Variables, loads, stores, atomics, fences, copies and fills.
Scalars lower_memory(Lowering& lowering, const llvm::Instruction& instruction);
Scalars lower_call(Lowering& lowering, const llvm::CallInst& call);
Scalars lower_assembly(Lowering& lowering, const llvm::CallInst& call);
/// Gives nothing for a call that is no matrix instruction.
std::optional<Scalars> lower_matrix_call(Lowering& lowering, const llvm::CallInst& call,
                                         std::string_view name);
/// Gives nothing for a call that is no part of a `printf`.
std::optional<Scalars> lower_print(Lowering& lowering, const llvm::CallInst& call,
                                   std::string_view name);
/// Gives nothing for a call that is no barrier, fence or wait.
std::optional<Scalars> lower_synchronisation(Lowering& lowering, const llvm::CallInst& call,
                                             std::string_view name);
/// The same for one instruction of inline assembly.
bool lower_wait_assembly(Lowering& lowering, std::string_view instruction);
/// Adds a fence that orders only the wave's own lanes, if the compiler moves no access past `call`.
void lower_restraint(Lowering& lowering, const llvm::CallInst& call);

/// `predicate` is one of llvm::CmpInst's.
Typed lower_comparison(Arithmetic& arithmetic, unsigned predicate, Typed a, Typed b);
/// Updates each scalar of `value` at `pointer`, and gives the old ones.
Scalars lower_atomic(Lowering& lowering, AtomicKind kind, const llvm::Value* pointer,
                     const llvm::Value* value, const llvm::Value* expected = nullptr,
                     Ordering ordering = {});

}  // namespace wavecheck::emulator
