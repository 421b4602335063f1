// Calls of the matrix instructions: D = mfma(A, B, C, cbsz, abid, blgp).
#include <llvm/IR/Constants.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/matrix.hpp"

namespace wavecheck::emulator {
namespace {

constexpr unsigned kMatrixArguments = 3;
/// The arguments that follow. They broadcast or rotate lanes of A and B.
constexpr std::array kModifiers = {"cbsz", "abid", "blgp"};

}  // namespace

std::optional<Scalars> lower_matrix_call(Lowering& lowering, const llvm::CallInst& call,
                                         std::string_view name) {
  if (std::ranges::count(kMatrixInstructions, name, &MatrixInstruction::intrinsic) == 0) {
    return std::nullopt;
  }
  const std::string what = "a call of " + std::string(name);
  const auto* instruction = std::ranges::find_if(kMatrixInstructions, [&](const auto& row) {
    return row.intrinsic == name && row.core == lowering.profile().matrix_core;
  });
  if (instruction == kMatrixInstructions.end()) {
    throw Unsupported(what + ", which " + std::string(lowering.profile().name) + " does not have");
  }
  for (unsigned i = 0; i < kModifiers.size(); ++i) {
    if (!llvm::cast<llvm::Constant>(call.getArgOperand(kMatrixArguments + i))->isNullValue()) {
      throw Unsupported(what + " whose " + kModifiers[i] + " is not 0");
    }
  }

  Op op{.immediate = instruction - kMatrixInstructions.begin(),
        .code = Opcode::kMatrix,
        .type = Type::kF32};
  for (unsigned i = 0; i < kMatrixArguments; ++i) {
    for (const Typed& item : lowering.scalars(call.getArgOperand(i))) {
      op.parts.push_back({.reg = item.reg});
    }
  }
  ProgramBuilder& builder = lowering.builder();
  Scalars result;
  for (int item = 0; item < instruction->sum_items(); ++item) {
    result.push_back({builder.variable(), kFloat});
    op.parts.push_back({.reg = result.back().reg});
  }
  builder.effect(std::move(op));
  ++builder.block().matrix_ops;
  return result;
}

}  // namespace wavecheck::emulator
