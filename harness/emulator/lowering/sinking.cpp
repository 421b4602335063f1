// The step of the pipeline that moves a read of a shared variable to the lanes that use it.
#include <llvm/IR/Dominators.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/IntrinsicInst.h>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

/// Then the checkers of addresses say the same of it in every lane. Only the launch knows the size
/// of an `extern __shared__` array, which is a declaration.
bool reads_fixed_shared_place(const llvm::LoadInst& load) {
  const llvm::DataLayout& layout = load.getModule()->getDataLayout();
  llvm::APInt offset(layout.getIndexTypeSizeInBits(load.getPointerOperandType()), 0);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true));
  return load.isSimple() && variable != nullptr &&
         variable->getAddressSpace() == kSharedAddressSpace && !offset.isNegative() &&
         llvm::isAligned(load.getAlign(), offset.getZExtValue()) &&
         (variable->isDeclaration() ||
          offset.getZExtValue() + layout.getTypeStoreSize(load.getType()) <=
              layout.getTypeAllocSize(variable->getValueType()));
}

/// Such a read, or a member of the struct that one has read.
bool is_fixed_shared_value(const llvm::Value& value) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value))
    return reads_fixed_shared_place(*load);
  const auto* part = llvm::dyn_cast<llvm::Instruction>(&value);
  return part != nullptr &&
         (part->isCast() || part->isShift() ||
          llvm::isa<llvm::ExtractElementInst, llvm::ExtractValueInst>(part)) &&
         is_fixed_shared_value(*part->getOperand(0));
}

/// Whether a read that comes before it has to stay there.
bool holds_back_reads(const llvm::Instruction& instruction) {
  return instruction.mayHaveSideEffects() && !llvm::isa<llvm::PseudoProbeInst>(instruction) &&
         !asks_position(instruction);
}

}  // namespace

void sink_shared_reads(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  for (llvm::BasicBlock& block : function) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (holds_back_reads(instruction)) break;
      if (instruction.use_empty() || !is_fixed_shared_value(instruction)) continue;
      for (llvm::BasicBlock* next : llvm::successors(&block)) {
        const auto is_inside = [&](const llvm::Use& use) {
          return dominators.dominates(llvm::BasicBlockEdge(&block, next), use) &&
                 !(llvm::isa<llvm::PHINode>(use.getUser()) &&
                   llvm::cast<llvm::PHINode>(use.getUser())->getParent() == next);
        };
        if (next->getSinglePredecessor() == nullptr || !llvm::all_of(instruction.uses(), is_inside))
          continue;
        instruction.moveBefore(&*next->getFirstInsertionPt());
        break;
      }
    }
  }
}

}  // namespace wavecheck::emulator
