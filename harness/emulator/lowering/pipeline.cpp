#include "harness/emulator/lowering/pipeline.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include <algorithm>

#include "harness/emulator/lowering/device_module.hpp"

namespace wavecheck::emulator {
namespace {

/// Each round can expose more: an unrolled loop makes indices constant, which frees an array.
constexpr int kMaxRounds = 8;
/// Enough to unroll over the elements of a vector or a tile, without swelling the program.
constexpr unsigned kMaxUnrolledTrips = 33;
constexpr std::size_t kMaxUnrolledInstructions = 4096;
/// Where `#pragma unroll` asks for it, enough for an array that fills a thread's 256 registers.
constexpr unsigned kMaxRequestedTrips = 257;
constexpr std::size_t kMaxRequestedInstructions = 16384;
/// A larger helper is mostly callees that are simple already. It is left for its kernel to
/// simplify, which saves going over the same code at each level of calls. Measured on attention's
/// kernels.
constexpr unsigned kMaxSimplifiedHelper = 1500;

/// Undefined values and the promises of flags such as nsw are not to be exploited.
llvm::Value* simpler_value(llvm::Instruction& instruction) {
  if (auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(&instruction)) {
    // Clang passes a kernel's pointers through integers, which hides where they come from.
    auto* source = llvm::dyn_cast<llvm::PtrToIntInst>(cast->getOperand(0));
    if (source != nullptr && source->getType()->isIntegerTy(64) &&
        source->getOperand(0)->getType() != cast->getType()) {
      auto* direct = new llvm::AddrSpaceCastInst(source->getOperand(0),
                                                 cast->getType());  // NOLINT(*-owning-memory)
      direct->insertBefore(cast->getIterator());
      return direct;
    }
  }
  if (llvm::isa<llvm::CallBase, llvm::FreezeInst>(instruction)) return nullptr;
  const llvm::SimplifyQuery query(instruction.getModule()->getDataLayout(), nullptr, nullptr,
                                  nullptr, &instruction, /*UseInstrInfo=*/false,
                                  /*CanUseUndef=*/false);
  llvm::Value* simpler = llvm::simplifyInstruction(&instruction, query);
  return llvm::isa_and_nonnull<llvm::UndefValue>(simpler) ? nullptr : simpler;
}

bool fold_instructions(llvm::Function& function) {
  bool changed = false;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.use_empty()) continue;
    if (llvm::Value* simpler = simpler_value(instruction)) {
      instruction.replaceAllUsesWith(simpler);
      if (!instruction.mayHaveSideEffects()) instruction.eraseFromParent();
      changed = true;
    }
  }
  for (llvm::BasicBlock& block : llvm::reverse(function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (!instruction.mayReadFromMemory() && llvm::isInstructionTriviallyDead(&instruction)) {
        instruction.eraseFromParent();
      }
    }
  }
  return changed;
}

bool fold_branches(llvm::Function& function) {
  bool changed = false;
  for (llvm::BasicBlock& block : function) changed |= llvm::ConstantFoldTerminator(&block);
  changed |= llvm::EliminateUnreachableBlocks(function);
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
    changed |= llvm::MergeBlockIntoPredecessor(&block);
  }
  return changed;
}

void promote_variables(llvm::Function& function) {
  pin_overrun_variables(function);
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::AssumptionAnalysis(); });
  analyses.registerPass([] { return llvm::TargetIRAnalysis(); });
  llvm::SROAPass(llvm::SROAOptions::PreserveCFG).run(function, analyses);
}

/// While it lives every load is volatile, so that LLVM's utilities delete and merge none.
class LoadGuard {
 public:
  explicit LoadGuard(llvm::Function& function)
      : function_(function), kind_(function.getContext().getMDKindID("wavecheck.plain")) {
    for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(function)) {
      if (load->isVolatile()) continue;
      load->setVolatile(true);
      load->setMetadata(kind_, llvm::MDNode::get(function.getContext(), {}));
    }
  }
  LoadGuard(const LoadGuard&) = delete;
  LoadGuard& operator=(const LoadGuard&) = delete;
  ~LoadGuard() {
    for (llvm::LoadInst* load : all_of_kind<llvm::LoadInst>(function_)) {
      if (!load->hasMetadata(kind_)) continue;
      load->setVolatile(false);
      load->setMetadata(kind_, nullptr);
    }
  }

 private:
  llvm::Function& function_;
  unsigned kind_;
};

/// The loops of a function, put in LLVM's simplified and loop-closed form.
struct Loops {
  explicit Loops(llvm::Function& function) : dominators(function), info(dominators) {
    for (llvm::Loop* loop : info.getLoopsInPreorder()) {
      if (loop->isOutermost()) {
        llvm::simplifyLoop(loop, &dominators, &info, nullptr, nullptr, nullptr, false);
      }
    }
    for (llvm::Loop* loop : info) llvm::formLCSSARecursively(*loop, dominators, &info, nullptr);
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo info;
};

bool indexes_variable(const llvm::Loop& loop) {
  const auto indexes = [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::GetElementPtrInst>(instruction) &&
           llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(&instruction));
  };
  return std::ranges::any_of(loop.blocks(), [&](const llvm::BasicBlock* block) {
    return std::ranges::any_of(*block, indexes);
  });
}

/// The most trips of a loop that `#pragma unroll` is meant to keep an array in registers for.
unsigned requested_trips(llvm::ArrayRef<llvm::Loop*> loops, llvm::ScalarEvolution& evolution) {
  unsigned most = 0;
  for (const llvm::Loop* loop : loops) {
    if (!llvm::getBooleanLoopAttribute(loop, "llvm.loop.unroll.enable")) continue;
    const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
    if (trips <= kMaxRequestedTrips && indexes_variable(*loop)) most = std::max(most, trips);
  }
  return most;
}

/// Unrolls the innermost loops that have a small constant bound. One loop that is left keeps an
/// array in memory, so a request covers all the loops over arrays that are no longer.
bool unroll_short_loops(llvm::Function& function) {
  if (function.size() == 1) return false;
  const LoadGuard guard(function);
  Loops loops(function);
  const llvm::Module& module = *function.getParent();
  const llvm::TargetLibraryInfoImpl library_facts{llvm::Triple(module.getTargetTriple())};
  llvm::TargetLibraryInfo library(library_facts);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, loops.dominators, loops.info);
  const llvm::TargetTransformInfo target(module.getDataLayout());
  llvm::OptimizationRemarkEmitter remarks(&function, nullptr);

  auto innermost = loops.info.getLoopsInPreorder();
  llvm::erase_if(innermost, [](const llvm::Loop* loop) { return !loop->isInnermost(); });
  const unsigned requested = requested_trips(innermost, evolution);
  bool changed = false;
  for (llvm::Loop* loop : innermost) {
    const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
    std::size_t size = 0;
    for (const llvm::BasicBlock* block : loop->blocks()) size += block->sizeWithoutDebug();
    const bool is_short = trips <= kMaxUnrolledTrips && size * trips <= kMaxUnrolledInstructions;
    const bool is_requested = trips > kMaxUnrolledTrips && trips <= requested &&
                              size * trips <= kMaxRequestedInstructions && indexes_variable(*loop);
    const bool is_declined = llvm::getBooleanLoopAttribute(loop, "llvm.loop.unroll.disable");
    if (trips == 0 || !(is_short || is_requested) || (is_declined && trips > 1)) continue;
    llvm::UnrollLoopOptions options{};
    options.Count = trips;
    changed |= llvm::UnrollLoop(loop, options, &loops.info, &evolution, &loops.dominators,
                                &assumptions, &target, &remarks,
                                /*PreserveLCSSA=*/true) != llvm::LoopUnrollResult::Unmodified;
  }
  return changed;
}

}  // namespace

void materialize(llvm::Function& function) {
  if (llvm::Error error = function.materialize())
    throw ModuleError("cannot read the device code: " + llvm::toString(std::move(error)));
}

/// Clang records `__launch_bounds__` as "least,most".
std::uint32_t launch_bound(const llvm::Function& kernel) {
  const llvm::StringRef range =
      kernel.getFnAttribute("amdgpu-flat-work-group-size").getValueAsString();
  std::uint32_t most = 0;
  return range.split(',').second.getAsInteger(10, most) ? kMaxThreadsPerBlock : most;
}

llvm::StringRef true_name(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  name.consume_front(kNewerPrefix);
  return name;
}

bool asks_position(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         call->getCalledFunction()->getName().starts_with("__ockl_get_");
}

bool fold(llvm::Function& function) {
  bool changed = fold_branches(function);
  while (fold_instructions(function) || fold_branches(function)) changed = true;
  return changed;
}

void Pipeline::inline_calls(llvm::Function& function) {
  for (llvm::CallBase* call : all_of_kind<llvm::CallBase>(function)) {
    llvm::Function* callee = call->getCalledFunction();
    if (callee == nullptr || callee->isDeclaration() || callee->getName() == kAssertFunction)
      continue;
    prepare(*callee);
    // An unfinished callee is among our callers. The call stays, and lowering refuses it.
    if (!finished_.contains(callee)) continue;
    llvm::InlineFunctionInfo info;
    static_cast<void>(llvm::InlineFunction(*call, info));
  }
}

void Pipeline::prepare(llvm::Function& function) {
  if (started_.contains(&function)) return;
  materialize(function);
  started_.insert(&function);
  split_double_results(function);
  mark_unset_variables(function);
  inline_calls(function);
  const bool deferred = function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL &&
                        function.getInstructionCount() > kMaxSimplifiedHelper;
  for (int round = 0; !deferred && round < kMaxRounds; ++round) {
    const bool forwarded = forward_argument_copies(function);
    promote_variables(function);
    const bool folded = fold(function);
    const bool unrolled = unroll_short_loops(function);
    fold(function);
    const bool in_memory = std::ranges::any_of(function.getEntryBlock(), [](const auto& first) {
      return llvm::isa<llvm::AllocaInst>(first);
    });
    if (!unrolled && !(in_memory && (forwarded || folded))) break;
  }
  finished_.insert(&function);
}

void Pipeline::prepare_kernel(llvm::Function& kernel, const Profile& profile) {
  prepare(kernel);
  const bool has_tiles = kernel.hasFnAttribute(kTilesAttribute);
  if (has_tiles) expand_tile_calls(kernel, profile);
  expand_assembly_accesses(kernel);
  expand_atomic_calls(kernel);
  expand_buffer_accesses(kernel, profile);
  remove_marks(kernel);
  fold(kernel);
  if (has_tiles) mark_idle_waves(kernel, profile);
  join_conditions(kernel);
  sink_shared_reads(kernel);
  // Every block costs a wave a branch.
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(llvm::drop_begin(kernel))) {
    const llvm::BasicBlock* next = block.getSingleSuccessor();
    if (next != nullptr && block.size() == 1 && !llvm::isa<llvm::SwitchInst>(block.front()) &&
        block.getSinglePredecessor() != nullptr) {
      llvm::TryToSimplifyUncondBranchFromEmptyBlock(&block);
    }
  }
  const LoadGuard guard(kernel);
  const Loops loops(kernel);
}

}  // namespace wavecheck::emulator
