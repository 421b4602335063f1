// The step of the pipeline that turns short-circuit conditions into selects.
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

/// Lanes that would have skipped the second condition now pay for it.
constexpr std::size_t kMaxJoinedInstructions = 12;

/// Whether a value comes from memory, another lane or an unset variable.
bool may_be_garbage(const llvm::Value* value) {
  llvm::SmallPtrSet<const llvm::Value*, 32> seen;
  for (std::vector open = {value}; !open.empty();) {
    const llvm::Value* next = open.back();
    open.pop_back();
    if (llvm::isa<llvm::UndefValue>(next)) return true;
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(next);
    if (instruction == nullptr || !seen.insert(next).second) continue;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(next)) {
      const auto* argument =
          llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(load->getPointerOperand()));
      if (argument == nullptr || !argument->hasByRefAttr()) return true;
      continue;
    }
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(next);
    if (call != nullptr && call->isConvergent()) return true;
    llvm::append_range(open, instruction->operand_values());
  }
  return false;
}

bool is_plain_arithmetic(const llvm::Instruction& instruction) {
  return asks_position(instruction) || (!llvm::isa<llvm::LoadInst>(instruction) &&
                                        llvm::isSafeToSpeculativelyExecute(&instruction));
}

/// `second` evaluates the rest of a condition, and then goes where the first part may have gone at
/// once: as a branch, or with the outcome for a phi.
bool continues_condition(const llvm::BasicBlock& second, const llvm::BasicBlock& decided) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(second.getTerminator());
  if (branch == nullptr || second.getSinglePredecessor() == nullptr ||
      second.size() > kMaxJoinedInstructions ||
      llvm::count(llvm::successors(&second), &decided) != 1) {
    return false;
  }
  const bool gives_truth = llvm::any_of(
      decided.phis(), [](const llvm::PHINode& phi) { return phi.getType()->isIntegerTy(1); });
  return (branch->isConditional() || gives_truth) &&
         llvm::all_of(llvm::drop_end(second), [](const llvm::Instruction& instruction) {
           return llvm::isa<llvm::PseudoProbeInst>(instruction) || is_plain_arithmetic(instruction);
         });
}

/// Gives the block that now ends in the second part's branch.
llvm::BasicBlock* join_condition(llvm::BranchInst& first, unsigned way) {
  llvm::BasicBlock* head = first.getParent();
  llvm::BasicBlock* second = first.getSuccessor(way);
  llvm::BasicBlock* decided = first.getSuccessor(1 - way);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::drop_end(*second))) {
    if (!llvm::isa<llvm::PseudoProbeInst>(instruction)) instruction.moveBefore(&first);
  }
  // What counts the second part's lanes stays behind a branch that chooses nothing.
  llvm::BasicBlock* tail = second->splitBasicBlock(second->getTerminator());
  auto* last = llvm::cast<llvm::BranchInst>(tail->getTerminator());
  llvm::IRBuilder<> builder(last);
  builder.SetCurrentDebugLocation(first.getDebugLoc());
  llvm::Value* condition = first.getCondition();
  const auto choose = [&](llvm::Value* late, llvm::Value* early) {
    if (late == early) return late;
    return builder.CreateSelect(condition, way == 0 ? late : early, way == 0 ? early : late);
  };
  for (llvm::PHINode& phi : decided->phis()) {
    llvm::Value* early = phi.removeIncomingValue(head);
    phi.setIncomingValueForBlock(tail, choose(phi.getIncomingValueForBlock(tail), early));
  }
  if (last->isConditional()) {
    last->setCondition(
        choose(last->getCondition(), builder.getInt1(last->getSuccessor(0) == decided)));
  }
  first.setSuccessor(1 - way, tail);
  if (second->size() != 1) return tail;
  builder.SetInsertPoint(&first);
  builder.CreateBr(tail);
  first.eraseFromParent();
  llvm::DeleteDeadBlock(second);
  llvm::MergeBlockIntoPredecessor(tail);
  return head;
}

/// Null if the block's branch is not the first part of such a condition.
llvm::BasicBlock* join_next_condition(llvm::BasicBlock& block) {
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return nullptr;
  for (const unsigned way : {0, 1}) {
    if (continues_condition(*branch->getSuccessor(way), *branch->getSuccessor(1 - way)) &&
        may_be_garbage(branch->getCondition())) {
      return join_condition(*branch, way);
    }
  }
  return nullptr;
}

}  // namespace

void join_conditions(llvm::Function& function) {
  // A block is never deleted while it is the current one.
  for (llvm::BasicBlock& block : function) {
    for (llvm::BasicBlock* next = &block; next != nullptr;) next = join_next_condition(*next);
  }
}

}  // namespace wavecheck::emulator
