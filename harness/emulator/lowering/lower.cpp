// A kernel's parameters and control flow.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <set>
#include <string>
#include <vector>

#include "harness/emulator/lowering/finalize.hpp"
#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::dyn_cast;
using llvm::isa;

class KernelLowering {
 public:
  KernelLowering(llvm::Function& kernel, Globals& globals, const Profile& profile, Program& program)
      : kernel_(kernel),
        dominators_(kernel),
        loops_(dominators_),
        program_(program),
        lowering_(program, profile, kernel.getParent()->getDataLayout(), globals,
                  [this](int scope) { return reaches(order_[scope]); }) {}

  void run() {
    const llvm::ReversePostOrderTraversal<llvm::Function*> traversal(&kernel_);
    order_blocks({traversal.begin(), traversal.end()}, nullptr);
    for (llvm::Argument& argument : kernel_.args()) lower_parameter(argument);

    lowering_.arithmetic().mode().flushes =
        kernel_.getDenormalMode(llvm::APFloat::IEEEsingle()).outputsAreZero();

    std::vector<std::uint32_t> starts;
    for (const llvm::BasicBlock* block : order_) {
      current_ = block;
      starts.push_back(program_.blocks.size());
      lowering_.builder().begin_block(static_cast<int>(number_[block]));
      FloatMode& mode = lowering_.arithmetic().mode();
      if (const auto* dominator = dominators_[block]->getIDom()) {
        mode = modes_[dominator->getBlock()];
      }
      for (const llvm::Instruction& instruction : *block) lower_or_refuse(instruction);
      modes_[block] = mode;
    }
    // A barrier splits its block, so only now is it known where each one starts.
    for (BasicBlock& block : program_.blocks) {
      for (Exit& exit : block.exits) exit.target = starts[exit.target];
    }
  }

 private:
  void order_blocks(const std::vector<llvm::BasicBlock*>& topological, const llvm::Loop* loop) {
    for (llvm::BasicBlock* block : topological) {
      if (number_.contains(block) || (loop != nullptr && !loop->contains(block))) continue;
      if (const llvm::Loop* inner = loops_.getLoopFor(block); inner != loop) {
        order_blocks(topological, inner);
      } else {
        number_[block] = order_.size();
        order_.push_back(block);
      }
    }
  }

  /// A register that a loop wrote holds the last iteration's values, not each lane's own last.
  [[nodiscard]] bool reaches(const llvm::BasicBlock* block) const {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    return dominators_.dominates(block, current_) && (loop == nullptr || loop->contains(current_));
  }

  void lower_parameter(const llvm::Argument& argument) {
    llvm::Type* type = argument.hasByRefAttr() ? argument.getParamByRefType() : argument.getType();
    const Parameter parameter = {
        .offset = static_cast<std::uint32_t>(llvm::alignTo(program_.argument_bytes, sizeof(void*))),
        .size = static_cast<std::uint32_t>(lowering_.layout().getTypeAllocSize(type))};
    program_.parameters.push_back(parameter);
    program_.argument_bytes = parameter.offset + parameter.size;

    Scalars scalars;
    if (argument.hasByRefAttr()) {
      scalars.push_back(
          lowering_.add_local({.space = Space::kArgument,
                               .label = "argument " + std::to_string(argument.getArgNo() + 1),
                               .size = parameter.size,
                               .offset = parameter.offset}));
    } else {
      for (const Leaf& leaf : lowering_.leaves(type)) {
        scalars.push_back(
            {lowering_.builder().argument(parameter.offset + leaf.offset, leaf.type.bytes()),
             leaf.type});
      }
    }
    lowering_.define(&argument, std::move(scalars));
  }

  void lower_or_refuse(const llvm::Instruction& instruction) {
    if (isa<llvm::PHINode>(instruction)) return;
    lowering_.move_to(instruction);
    try {
      if (instruction.isTerminator()) {
        lower_terminator(instruction);
      } else {
        lowering_.define(&instruction, lower_instruction(instruction));
      }
    } catch (const Unsupported& what) {
      lowering_.builder().stop(Opcode::kRefuse,
                               std::string("the emulator cannot execute ") + what.what());
    }
  }

  Scalars lower_instruction(const llvm::Instruction& instruction) {
    if (isa<llvm::AllocaInst, llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst,
            llvm::AtomicCmpXchgInst, llvm::FenceInst, llvm::MemIntrinsic>(instruction)) {
      return lower_memory(lowering_, instruction);
    }
    if (const auto* call = dyn_cast<llvm::CallInst>(&instruction)) {
      return lower_call(lowering_, *call);
    }
    return lower_operator(lowering_, llvm::cast<llvm::Operator>(instruction));
  }

  void lower_terminator(const llvm::Instruction& terminator) {
    lowering_.builder().block().site = lowering_.builder().site();
    if (isa<llvm::ReturnInst>(terminator)) return;
    const FloatMode& mode = lowering_.arithmetic().mode();
    if (mode.single != Rounding::kNearestEven || mode.others != Rounding::kNearestEven) {
      throw Unsupported("a branch under a directed rounding mode");
    }
    if (isa<llvm::UnreachableInst>(terminator)) {
      lowering_.builder().stop(Opcode::kTrap, "reached code that was declared unreachable");
      return;
    }
    std::vector<Exit> exits;
    if (const auto* choice = dyn_cast<llvm::SwitchInst>(&terminator)) {
      const Typed value = lowering_.scalar(choice->getCondition());
      if (choice->getCondition()->getType()->getIntegerBitWidth() != value.type.bits) {
        throw Unsupported("a switch on more than 64 bits");
      }
      for (const auto& entry : choice->cases()) {
        const std::uint64_t key = entry.getCaseValue()->getZExtValue();
        const Typed matches = lowering_.arithmetic().integer(Opcode::kEqual, value, key);
        exits.push_back(exit_to(entry.getCaseSuccessor(), matches.reg));
      }
      exits.push_back(exit_to(choice->getDefaultDest()));
    } else if (const auto* branch = dyn_cast<llvm::BranchInst>(&terminator)) {
      if (branch->isConditional()) {
        const Reg condition = lowering_.scalar(branch->getCondition()).reg;
        exits.push_back(exit_to(branch->getSuccessor(0), condition));
      }
      exits.push_back(exit_to(branch->getSuccessor(branch->getNumSuccessors() - 1)));
    } else {
      throw Unsupported(std::string("the instruction ") + terminator.getOpcodeName());
    }
    protect_sources(exits);
    lowering_.builder().block().exits = std::move(exits);
  }

  Exit exit_to(const llvm::BasicBlock* target, Reg condition = kNoReg) {
    Exit exit{.condition = condition, .target = number_[target], .carries = {}};
    if (exit.target <= number_[current_] && !dominators_.dominates(target, current_)) {
      throw Unsupported("a jump into the middle of a loop");
    }
    for (const llvm::PHINode& phi : target->phis()) {
      const Scalars from = lowering_.scalars(phi.getIncomingValueForBlock(current_));
      if (!lowering_.is_defined(&phi)) {
        Scalars fresh = from;
        for (Typed& scalar : fresh) scalar.reg = lowering_.builder().variable();
        lowering_.define(&phi, std::move(fresh));
      }
      for (const auto [to, source] : llvm::zip(lowering_.scalars(&phi), from)) {
        if (to.reg == source.reg) continue;
        const auto bits = static_cast<std::uint8_t>(to.type.bits);
        exit.carries.push_back({to.reg, source.reg, to.type.wide(), bits});
      }
    }
    return exit;
  }

  /// Phis act all at once, and carries one by one: what an earlier one overwrites is copied first.
  void protect_sources(std::vector<Exit>& exits) {
    std::set<Reg> overwritten;
    const auto protect = [&](Reg& source, bool wide) {
      if (!overwritten.contains(source)) return;
      Op copy{.code = Opcode::kMove, .type = wide ? Type::kI64 : Type::kI32};
      copy.in[0] = source;
      source = lowering_.builder().effect(std::move(copy));
    };
    for (Exit& exit : exits) {
      protect(exit.condition, false);
      for (Carry& carry : exit.carries) {
        protect(carry.from, carry.wide);
        overwritten.insert(carry.to);
      }
    }
  }

  llvm::Function& kernel_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  Program& program_;
  Lowering lowering_;
  std::vector<const llvm::BasicBlock*> order_;
  llvm::DenseMap<const llvm::BasicBlock*, std::uint32_t> number_;
  llvm::DenseMap<const llvm::BasicBlock*, FloatMode> modes_;  ///< At the end of each.
  const llvm::BasicBlock* current_ = nullptr;
};

}  // namespace

Program lower_kernel(llvm::Function& kernel, Globals& globals, const Profile& profile) {
  Program program;
  program.name = short_name(kernel.getName().str());
  program.target = &profile;
  program.wave_size = profile.wave_size;
  program.launch_bound = launch_bound(kernel);
  program.has_tiles = kernel.hasFnAttribute(kTilesAttribute);
  program.argument_bytes = sizeof(LaunchPacket);
  const llvm::StringRef features = kernel.getFnAttribute("target-features").getValueAsString();
  if (features.contains(profile.wave_size == 32 ? "+wavefrontsize64" : "+wavefrontsize32")) {
    throw Unsupported("a wave size that HIP does not offer on " + std::string(profile.name));
  }
  KernelLowering(kernel, globals, profile, program).run();
  finalize(program);
  return program;
}

}  // namespace wavecheck::emulator
