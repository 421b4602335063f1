// Barriers, fences and waits.
#include <llvm/IR/Constants.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <array>
#include <map>

#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

/// Of HIP 5's fence, which takes OpenCL's numbers for its order and its scope.
Ordering opencl_fence_ordering(const llvm::CallInst& fence) {
  constexpr std::array kByNumber = {Scope::kNone, Scope::kBlock, Scope::kDevice, Scope::kDevice,
                                    Scope::kNone};
  const auto* given_order = llvm::dyn_cast<llvm::ConstantInt>(fence.getArgOperand(1));
  const auto* given_scope = llvm::dyn_cast<llvm::ConstantInt>(fence.getArgOperand(2));
  const std::uint64_t order =
      given_order != nullptr ? given_order->getZExtValue() : __ATOMIC_SEQ_CST;
  const bool known = given_scope != nullptr && given_scope->getZExtValue() < kByNumber.size();
  const Scope scope = known ? kByNumber[given_scope->getZExtValue()] : Scope::kDevice;
  return {
      .releases = order >= __ATOMIC_RELEASE ? scope : Scope::kNone,
      .acquires = order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE ? scope : Scope::kNone};
}

void lower_barrier(Lowering& lowering, BarrierKind kind) {
  BasicBlock& block = lowering.builder().block();
  const bool follows_fence = !block.ops.empty() && block.ops.back().code == Opcode::kFence &&
                             block.ops.back().ordering.releases != Scope::kNone;
  block.barrier = follows_fence ? BarrierKind::kFenced : kind;
  lowering.program().has_bare_barrier |= block.barrier != BarrierKind::kFenced;
  lowering.builder().barrier();
}

void lower_wait(Lowering& lowering, Waits waits) {
  if (!MemoryModel(lowering.profile()).counts_stores_apart) {
    waits[kStoreCounter] = waits[kLoadCounter];
  }
  lowering.builder().effect({.code = Opcode::kFence, .waits = waits});
}

/// A field of `bits` bits. Its greatest value waits for nothing.
std::uint8_t count_in(std::uint64_t word, int shift = 0, int bits = 6) {
  const std::uint64_t most = (std::uint64_t{1} << bits) - 1;
  const std::uint64_t count = word >> shift & most;
  return count == most ? kAnyCount : count;
}

/// The operand of S_WAITCNT, whose fields move from one generation to the next.
Waits decode_waitcnt(const Profile& target, std::uint64_t word) {
  if (target.generation >= 12) return {0, 0, 0};  // It is kept only as a name for S_WAIT_IDLE.
  if (target.generation == 11) return {count_in(word, 4), count_in(word, 10), kAnyCount};
  return {count_in(word, 8, 4), count_in((word & 0xf) | (word >> 10 & 0x30)), kAnyCount};
}

/// Of an instruction that names its counters, as S_WAIT_DSCNT and S_WAITCNT_VSCNT do. One that
/// names two has the count of global accesses in its second byte.
Waits decode_named_wait(llvm::StringRef name, std::uint64_t word) {
  if (name.ends_with("idle")) return {0, 0, 0};
  Waits waits = kNoWaits;
  const bool has_shared = name.ends_with("dscnt") || name.ends_with("lgkmcnt");
  if (has_shared) waits[kSharedCounter] = count_in(word);
  const std::uint8_t global = count_in(word, has_shared ? 8 : 0);
  if (name.contains("loadcnt") || name.ends_with("vmcnt")) waits[kLoadCounter] = global;
  if (name.contains("storecnt") || name.ends_with("vscnt")) waits[kStoreCounter] = global;
  return waits;
}

/// The number that `text` starts with. A count that only an operand gives is taken as 0, which
/// can hide a race but not invent one.
std::uint64_t leading_count(llvm::StringRef text) {
  std::uint64_t count = 0;
  text = text.ltrim(" \t(");
  return text.consumeInteger(0, count) ? 0 : count;
}

Waits parse_wait(const Profile& target, llvm::StringRef instruction) {
  const llvm::StringRef name = instruction.take_front(instruction.find_first_of(" \t("));
  const llvm::StringRef operands = instruction.drop_front(name.size());
  if (name != "s_waitcnt") {
    return decode_named_wait(
        name, leading_count(operands.contains(',') ? operands.rsplit(',').second : operands));
  }
  if (!operands.contains("cnt") || target.generation >= 12) {
    return decode_waitcnt(target, leading_count(operands));
  }
  const auto count_of = [&](llvm::StringRef counter) {
    return operands.contains(counter) ? count_in(leading_count(operands.split(counter).second))
                                      : kAnyCount;
  };
  return {count_of("lgkmcnt"), count_of("vmcnt"), kAnyCount};
}

}  // namespace

bool lower_wait_assembly(Lowering& lowering, std::string_view instruction) {
  if (instruction.starts_with("s_waitcnt") || instruction.starts_with("s_wait_")) {
    lower_wait(lowering, parse_wait(lowering.profile(), instruction));
    return true;
  }
  // Of a barrier in two halves, the second is the one at which the waves meet.
  if (instruction == "s_barrier" || instruction.starts_with("s_barrier_wait ")) {
    lower_barrier(lowering, BarrierKind::kAssembly);
    return true;
  }
  return instruction.starts_with("s_barrier_signal ");
}

void lower_restraint(Lowering& lowering, const llvm::CallInst& call) {
  const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
  const bool clobbers_memory =
      assembly != nullptr && llvm::StringRef(assembly->getConstraintString()).contains("~{memory}");
  if (clobbers_memory || call.getIntrinsicID() == llvm::Intrinsic::amdgcn_wave_barrier ||
      call.getIntrinsicID() == llvm::Intrinsic::amdgcn_sched_barrier) {
    lowering.builder().effect({.code = Opcode::kFence});
  }
}

std::optional<Scalars> lower_synchronisation(Lowering& lowering, const llvm::CallInst& call,
                                             std::string_view name) {
  static const std::map<std::string_view, VoteKind> kVotes = {
      {"__ockl_wgred_add_i32", VoteKind::kSum},
      {"__ockl_wgred_and_i32", VoteKind::kAnd},
      {"__ockl_wgred_or_i32", VoteKind::kOr}};
  ProgramBuilder& builder = lowering.builder();
  if (const auto vote = kVotes.find(name); vote != kVotes.end()) {
    builder.effect(Opcode::kVote, lowering.scalar(call.getArgOperand(0)).reg);
    lower_barrier(lowering, BarrierKind::kFenced);
    const auto kind = static_cast<std::int64_t>(vote->second);
    return Scalars{{builder.effect({.immediate = kind, .code = Opcode::kVoteResult}), kInt32}};
  }
  const auto operand = [&] {
    return llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
  };
  if (name == "llvm.amdgcn.s.barrier" || name == "llvm.amdgcn.s.barrier.wait") {
    lower_barrier(lowering, BarrierKind::kBuiltin);
  } else if (name == "llvm.amdgcn.s.waitcnt") {
    lower_wait(lowering, decode_waitcnt(lowering.profile(), operand()));
  } else if (name.starts_with("llvm.amdgcn.s.wait.") && name.ends_with("cnt")) {
    lower_wait(lowering, decode_named_wait(name, operand()));
  } else if (name == "__atomic_work_item_fence") {
    builder.effect({.code = Opcode::kFence, .ordering = opencl_fence_ordering(call)});
  } else if (name != "llvm.amdgcn.wave.barrier" && name != "llvm.amdgcn.s.barrier.signal") {
    return std::nullopt;
  }
  return Scalars();
}

}  // namespace wavecheck::emulator
