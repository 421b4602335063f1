// Triton copies a tile that is smaller than its block: every wave loads it, and only the first
// copy is stored. This step of the pipeline finds the waves in which a load's value goes nowhere.
// Triton also merges like blocks of different paths, so a store's guard may lie on several edges,
// or reach it through phis.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <cstdint>
#include <utility>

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
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(condition)) {
      waves_[phi] = kAllWaves;  // For a loop that leads back here.
      WaveSet waves = 0;
      for (llvm::Value* incoming : phi->incoming_values()) waves |= may_hold(incoming);
      return waves_[phi] = waves;
    }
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
    values_[{value, thread}] = nullptr;  // For a loop that leads back here.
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
    if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst, llvm::CastInst, llvm::SelectInst,
                   llvm::PHINode>(instruction))
      return nullptr;
    llvm::SmallVector<llvm::Constant*> operands;
    for (llvm::Value* operand : instruction.operands()) {
      if (operands.emplace_back(value_in(thread, operand)) == nullptr) return nullptr;
    }
    if (llvm::isa<llvm::PHINode>(instruction))
      return llvm::all_equal(operands) ? operands.front() : nullptr;
    return llvm::ConstantFoldInstOperands(&instruction, operands,
                                          instruction.getModule()->getDataLayout());
  }

  unsigned threads_;
  unsigned wave_size_;
  llvm::DenseMap<const llvm::Value*, WaveSet> waves_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, llvm::Constant*> values_;
};

/// What is true in a thread that goes this way, or null.
llvm::Value* condition_between(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(from->getTerminator());
  if (branch == nullptr || !branch->isConditional() || branch->getSuccessor(1) == to)
    return nullptr;
  return branch->getCondition();
}

/// A phi that must be true if `condition` is, or null.
const llvm::PHINode* phi_within(const llvm::Value* condition) {
  const auto* both = llvm::dyn_cast_if_present<llvm::Instruction>(condition);
  if (both == nullptr || !is_conjunction(*both))
    return llvm::dyn_cast_if_present<llvm::PHINode>(condition);
  const llvm::PHINode* first = phi_within(both->getOperand(0));
  return first != nullptr ? first : phi_within(both->getOperand(1));
}

bool may_cross_lanes(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && (call->isConvergent() || !llvm::isa<llvm::IntrinsicInst>(call));
}

/// The waves in which each instruction bears on a store, an address or a branch.
class Needs {
 public:
  Needs(llvm::Function& kernel, const Profile& profile)
      : conditions_(launch_bound(kernel), profile.wave_size) {
    const llvm::DominatorTree dominators(kernel);
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&kernel)) {
      const auto* dominator = dominators[block]->getIDom();
      visit(*block, dominator != nullptr ? dominator->getBlock() : nullptr);
    }
    while (!open_.empty()) {
      const Need next = open_.pop_back_val();
      const WaveSet matters =
          is_conjunction(*next.first) ? conditions_.may_hold(next.first) : kAllWaves;
      need_operands(next, by_guard_[next] & matters);
    }
  }

  [[nodiscard]] WaveSet of(const llvm::Instruction* instruction) const {
    return waves_.lookup(instruction);
  }

 private:
  /// With a phi, only the threads in which that is true need the instruction.
  using Need = std::pair<llvm::Instruction*, const llvm::PHINode*>;

  WaveSet taking(const llvm::BasicBlock* from, const llvm::BasicBlock* to) {
    llvm::Value* condition = condition_between(from, to);
    return runs_.lookup(from) &
           (condition != nullptr ? conditions_.may_hold(condition) : kAllWaves);
  }

  void visit(llvm::BasicBlock& block, const llvm::BasicBlock* dominator) {
    WaveSet waves = block.isEntryBlock() ? kAllWaves : 0;
    for (const llvm::BasicBlock* before : llvm::predecessors(&block)) {
      // The end of a loop has not been visited yet.
      waves |= runs_.contains(before) ? taking(before, &block) : runs_.lookup(dominator);
    }
    runs_[&block] = waves;
    const llvm::BasicBlock* before = block.getSinglePredecessor();
    const llvm::PHINode* guard =
        before != nullptr ? phi_within(condition_between(before, &block)) : nullptr;
    for (llvm::Instruction& each : block) {
      if (each.isTerminator() || each.mayHaveSideEffects() || each.mayReadFromMemory())
        need_operands({&each, guard}, waves);
    }
  }

  void need_operands(Need need, WaveSet waves) {
    const auto [user, guard] = need;
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
    for (const llvm::Use& operand : user->operands()) {
      if (phi == nullptr) {
        add(operand, may_cross_lanes(*user) ? nullptr : guard, waves);
        continue;
      }
      const llvm::BasicBlock* from = phi->getIncomingBlock(operand);
      const WaveSet arriving = waves & taking(from, phi->getParent());
      if (guard != nullptr && guard->getParent() == phi->getParent()) {
        // A path's value is stored under that path's own condition.
        llvm::Value* condition = guard->getIncomingValueForBlock(from);
        add(operand, phi_within(condition), arriving & conditions_.may_hold(condition));
      } else {
        add(operand, nullptr, arriving);
      }
    }
  }

  void add(llvm::Value* value, const llvm::PHINode* guard, WaveSet waves) {
    const Need need = {llvm::dyn_cast<llvm::Instruction>(value), guard};
    if (need.first == nullptr || (waves & ~by_guard_[need]) == 0) return;
    by_guard_[need] |= waves;
    waves_[need.first] |= waves;
    open_.push_back(need);
  }

  WaveConditions conditions_;
  llvm::DenseMap<const llvm::BasicBlock*, WaveSet> runs_;
  llvm::DenseMap<Need, WaveSet> by_guard_;
  llvm::DenseMap<const llvm::Instruction*, WaveSet> waves_;
  llvm::SmallVector<Need> open_;
};

}  // namespace

void mark_idle_waves(llvm::Function& kernel, const Profile& profile) {
  const Needs needs(kernel, profile);
  llvm::Type* word = llvm::Type::getInt32Ty(kernel.getContext());
  for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(kernel)) {
    auto* idle = llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(word, ~needs.of(load)));
    load->setMetadata(kIdleWavesMark, llvm::MDNode::get(kernel.getContext(), idle));
  }
}

}  // namespace wavecheck::emulator
