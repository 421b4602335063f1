// Triton copies a tile that is smaller than its block: every wave loads it, and only the first
// copy is stored. This step of the pipeline finds the waves in which a load's value goes nowhere.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <cstdint>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

/// A bit for each wave of a block.
using WaveSet = std::uint32_t;
constexpr WaveSet kAllWaves = ~WaveSet{0};

bool is_conjunction(const llvm::Instruction& instruction) {
  return instruction.getOpcode() == llvm::Instruction::And && instruction.getType()->isIntegerTy(1);
}

/// Tells where a condition may hold, as far as a thread's number decides that.
class WaveConditions {
 public:
  WaveConditions(unsigned threads, unsigned wave_size) : threads_(threads), wave_size_(wave_size) {}

  WaveSet may_hold(llvm::Value* condition) {
    if (const auto known = waves_.find(condition); known != waves_.end()) return known->second;
    const auto* both = llvm::dyn_cast<llvm::Instruction>(condition);
    const WaveSet waves = both != nullptr && is_conjunction(*both)
                              ? may_hold(both->getOperand(0)) & may_hold(both->getOperand(1))
                              : try_threads(condition);
    return waves_[condition] = waves;
  }

 private:
  WaveSet try_threads(llvm::Value* condition) {
    WaveSet waves = 0;
    for (unsigned thread = 0; thread < threads_; ++thread) {
      const WaveSet wave = WaveSet{1} << (thread / wave_size_);
      if ((waves & wave) != 0) continue;
      const llvm::Constant* value = value_in(thread, condition);
      if (value == nullptr) return kAllWaves;
      if (!value->isNullValue()) waves |= wave;
    }
    return waves;
  }

  /// Null if it depends on more.
  llvm::Constant* value_in(unsigned thread, llvm::Value* value) {
    if (auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value)) return constant;
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr) return nullptr;
    if (const auto known = values_.find({value, thread}); known != values_.end())
      return known->second;
    llvm::Constant* result = compute(thread, *instruction);
    return values_[{value, thread}] = result;
  }

  llvm::Constant* compute(unsigned thread, llvm::Instruction& instruction) {
    if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_workitem_id_x)
        return llvm::ConstantInt::get(call->getType(), thread);
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_readfirstlane)
        return value_in(thread - (thread % wave_size_), call->getArgOperand(0));
    }
    if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst, llvm::CastInst, llvm::SelectInst>(
            instruction))
      return nullptr;
    llvm::SmallVector<llvm::Constant*> operands;
    for (llvm::Value* operand : instruction.operands()) {
      if (operands.emplace_back(value_in(thread, operand)) == nullptr) return nullptr;
    }
    return llvm::ConstantFoldInstOperands(&instruction, operands,
                                          instruction.getModule()->getDataLayout());
  }

  unsigned threads_;
  unsigned wave_size_;
  llvm::DenseMap<const llvm::Value*, WaveSet> waves_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, llvm::Constant*> values_;
};

}  // namespace

void mark_idle_waves(llvm::Function& kernel, const Profile& profile) {
  WaveConditions conditions(launch_bound(kernel), profile.wave_size);
  const llvm::DominatorTree dominators(kernel);
  llvm::DenseMap<const llvm::BasicBlock*, WaveSet> runs;
  // The waves in which an instruction bears on a store, an address or a branch.
  llvm::DenseMap<const llvm::Instruction*, WaveSet> needed;
  std::vector<llvm::Instruction*> open;
  const auto need_operands = [&](llvm::Instruction& user, WaveSet waves) {
    for (llvm::Value* operand : user.operands()) {
      auto* source = llvm::dyn_cast<llvm::Instruction>(operand);
      if (source == nullptr || (waves & ~needed[source]) == 0) continue;
      needed[source] |= waves;
      open.push_back(source);
    }
  };
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&kernel)) {
    const auto* dominator = dominators[block]->getIDom();
    WaveSet waves = dominator != nullptr ? runs[dominator->getBlock()] : kAllWaves;
    if (llvm::BasicBlock* before = block->getSinglePredecessor()) {
      const auto* branch = llvm::dyn_cast<llvm::BranchInst>(before->getTerminator());
      if (branch != nullptr && branch->isConditional() && branch->getSuccessor(0) == block)
        waves &= conditions.may_hold(branch->getCondition());
    }
    runs[block] = waves;
    for (llvm::Instruction& each : *block) {
      if (each.isTerminator() || each.mayHaveSideEffects() || each.mayReadFromMemory())
        need_operands(each, waves);
    }
  }
  while (!open.empty()) {
    llvm::Instruction& next = *open.back();
    open.pop_back();
    const WaveSet matters = is_conjunction(next) ? conditions.may_hold(&next) : kAllWaves;
    need_operands(next, needed[&next] & matters);
  }
  llvm::Type* word = llvm::Type::getInt32Ty(kernel.getContext());
  for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(kernel)) {
    auto* idle = llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(word, ~needed[load]));
    load->setMetadata(kIdleWavesMark, llvm::MDNode::get(kernel.getContext(), idle));
  }
}

}  // namespace wavecheck::emulator
