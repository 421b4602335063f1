// Inline assembly that is a straight sequence of common instructions on the compiler's operands.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Instructions.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/emulator/lowering/scalars.hpp"

namespace wavecheck::emulator {

/// One of the `$0`, `$1`, ... of the text.
struct AssemblyOperand {
  llvm::Value* input = nullptr;  ///< Null for an output, and for memory.
  /// Which member of the result it is, or is tied to.
  std::optional<unsigned> output = std::nullopt;
  bool is_immediate = false;
};

std::vector<AssemblyOperand> assembly_operands(const llvm::CallInst& call);

struct AssemblyStatement {
  std::string text;
  std::string mnemonic;  ///< Without a suffix that only chooses the encoding.
  std::vector<std::string> operands = {};
  std::map<std::string, std::string> modifiers = {};  ///< What follows the colon, by name.
};

/// Immediate operands are replaced by their values.
std::vector<AssemblyStatement> parse_assembly(const llvm::CallInst& call);

/// The number in "$3". Nothing for a literal or the name of a register.
std::optional<unsigned> operand_number(llvm::StringRef text);

/// Gives the operand at a position of the statement as a type. Position 0 is the destination.
using OperandReader = llvm::function_ref<Typed(unsigned position, Scalar type)>;

/// The result of an instruction that computes. A packed one is asked for each of its halves, by the
/// mnemonic without "pk_". Throws Unsupported for one that the emulator lacks.
Scalars lower_assembly_operation(Arithmetic& a, llvm::StringRef mnemonic, OperandReader read);

}  // namespace wavecheck::emulator
