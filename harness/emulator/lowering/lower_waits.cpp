// Barriers, fences and waits.
#include <llvm/IR/Constants.h>

#include <array>
#include <map>

#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

/// Of HIP 5's fence, which takes OpenCL's numbers for its order and its scope.
Scope opencl_fence_scope(const llvm::CallInst& fence) {
  constexpr std::array kByNumber = {Scope::kNone, Scope::kBlock, Scope::kDevice, Scope::kDevice,
                                    Scope::kNone};
  const auto* order = llvm::dyn_cast<llvm::ConstantInt>(fence.getArgOperand(1));
  const auto* scope = llvm::dyn_cast<llvm::ConstantInt>(fence.getArgOperand(2));
  if (order != nullptr && order->getZExtValue() < __ATOMIC_RELEASE) return Scope::kNone;
  const bool known = scope != nullptr && scope->getZExtValue() < kByNumber.size();
  return known ? kByNumber[scope->getZExtValue()] : Scope::kDevice;
}

}  // namespace

bool lower_wait_assembly(Lowering& lowering, std::string_view instruction) {
  if (instruction != "s_barrier") return instruction.starts_with("s_waitcnt");
  lowering.builder().barrier();
  return true;
}

std::optional<Scalars> lower_synchronisation(Lowering& lowering, const llvm::CallInst& call,
                                             std::string_view name) {
  static const std::map<std::string_view, VoteKind> kVotes = {
      {"__ockl_wgred_add_i32", VoteKind::kSum},
      {"__ockl_wgred_and_i32", VoteKind::kAnd},
      {"__ockl_wgred_or_i32", VoteKind::kOr}};
  ProgramBuilder& builder = lowering.builder();
  if (name == "llvm.amdgcn.wave.barrier" || name == "llvm.amdgcn.s.waitcnt") return Scalars();
  if (const auto vote = kVotes.find(name); vote != kVotes.end()) {
    builder.effect(Opcode::kVote, lowering.scalar(call.getArgOperand(0)).reg);
    builder.barrier();
    const auto kind = static_cast<std::int64_t>(vote->second);
    return Scalars{{builder.effect({.immediate = kind, .code = Opcode::kVoteResult}), kInt32}};
  }
  if (name == "llvm.amdgcn.s.barrier") {
    builder.barrier();
  } else if (name == "__atomic_work_item_fence") {
    builder.effect({.code = Opcode::kFence, .releases = opencl_fence_scope(call)});
  } else {
    return std::nullopt;
  }
  return Scalars();
}

}  // namespace wavecheck::emulator
