// The calls that remain after inlining.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Metadata.h>

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using CallResult = std::optional<Scalars>;

/// Hints, and calls that order what a wave does in order here anyway.
bool does_nothing(std::string_view name) {
  static const std::set<std::string_view> kNames = {kPinFunction,
                                                    "llvm.assume",
                                                    "llvm.donothing",
                                                    "llvm.experimental.noalias.scope.decl",
                                                    "llvm.prefetch",
                                                    "llvm.sideeffect",
                                                    "llvm.invariant.end",
                                                    "llvm.amdgcn.s.sleep",
                                                    "llvm.amdgcn.s.nop",
                                                    "llvm.amdgcn.s.setprio",
                                                    "llvm.amdgcn.iglp.opt",
                                                    "llvm.amdgcn.sched.barrier",
                                                    "llvm.amdgcn.sched.group.barrier"};
  return kNames.contains(name) || name.starts_with("llvm.dbg.");
}

CallResult lower_hint(Lowering& lowering, const llvm::CallInst& call, std::string_view name) {
  if (does_nothing(name)) return Scalars();
  if (const auto* probe = dyn_cast<llvm::PseudoProbeInst>(&call)) {
    lowering.builder().block().source_blocks.push_back(probe->getFuncGuid()->getZExtValue());
    return Scalars();
  }
  if (name.starts_with("llvm.expect")) return lowering.scalars(call.getArgOperand(0));
  if (name == "llvm.invariant.start") return lowering.undefined(call.getType());
  if (name == "llvm.is.constant") {
    const bool known = llvm::isa<llvm::ConstantData>(call.getArgOperand(0));
    return Scalars{lowering.arithmetic().constant(kBool, known ? 1 : 0)};
  }
  return std::nullopt;
}

CallResult lower_stop(Lowering& lowering, const llvm::CallInst& call, std::string_view name) {
  if (llvm::StringRef what = name; what.consume_front(kRefusalPrefix))
    throw Unsupported(what.str());
  if (name == kAssertFunction) {
    llvm::StringRef condition;
    const bool known = llvm::getConstantStringInfo(call.getArgOperand(0), condition);
    lowering.builder().stop(Opcode::kTrap,
                            known ? "assert(" + condition.str() + ") failed" : "assert failed");
  } else if (name == "llvm.trap" || name == "llvm.debugtrap" || name == "llvm.ubsantrap") {
    lowering.builder().stop(Opcode::kTrap, "the kernel trapped");
  } else {
    return std::nullopt;
  }
  return Scalars();
}

/// The older ways to spell a ballot.
CallResult lower_ballot(Lowering& lowering, const llvm::CallInst& call, std::string_view name) {
  Arithmetic& arithmetic = lowering.arithmetic();
  Typed condition = arithmetic.constant(kBool, 1);
  if (name == "llvm.amdgcn.icmp" || name == "llvm.amdgcn.fcmp") {
    const auto predicate = cast<llvm::ConstantInt>(call.getArgOperand(2))->getZExtValue();
    const Typed left = lowering.scalar(call.getArgOperand(0));
    condition =
        lower_comparison(arithmetic, predicate, left, lowering.scalar(call.getArgOperand(1)));
  } else if (name == "llvm.read_register") {
    const auto* node =
        cast<llvm::MDNode>(cast<llvm::MetadataAsValue>(call.getArgOperand(0))->getMetadata());
    const llvm::StringRef which = cast<llvm::MDString>(node->getOperand(0))->getString();
    if (which != "exec" && which != "exec_lo") throw Unsupported("a read of " + which.str());
  } else {
    return std::nullopt;
  }
  const Scalar type = lowering.scalar_types(call.getType()).front();
  return Scalars{lower_wave_call(arithmetic, {"llvm.amdgcn.ballot", {condition}, type}).value()};
}

CallResult lower_packet_address(Lowering& lowering, const llvm::CallInst& /*call*/,
                                std::string_view name) {
  const bool hidden = name == "llvm.amdgcn.implicitarg.ptr";
  if (!hidden && name != "llvm.amdgcn.dispatch.ptr") return std::nullopt;
  return Scalars{lowering.add_local(
      {.space = Space::kArgument,
       .label = "the emulated part of the launch packet",
       .size = hidden ? sizeof(LaunchPacket::Hidden) : sizeof(LaunchPacket::Dispatch),
       .offset = hidden ? offsetof(LaunchPacket, hidden) : offsetof(LaunchPacket, dispatch)})};
}

/// A function of scalars is applied to each element if it is given vectors.
CallResult lower_library_call(Lowering& lowering, const llvm::CallInst& call,
                              std::string_view name) {
  const std::vector<Scalar> types = lowering.scalar_types(call.getType());
  std::vector<Scalars> arguments;
  PackedCall whole{name, {}, types};
  for (const llvm::Value* argument : call.args()) {
    // The metadata of a constrained operation says that the mode register decides its rounding.
    if (argument->getType()->isMetadataTy()) continue;
    if (argument->getType()->getScalarSizeInBits() > 64) return std::nullopt;
    arguments.push_back(lowering.scalars(argument));
    llvm::append_range(whole.arguments, arguments.back());
  }
  if (CallResult result = lower_packed_call(lowering.arithmetic(), whole)) return result;
  for (const Scalars& argument : arguments) {
    if (argument.size() != 1 && argument.size() != types.size()) return std::nullopt;
  }
  Scalars result;
  for (const Scalar type : types) {
    LibraryCall element{name, {}, type};
    element.approximates = llvm::isa<llvm::FPMathOperator>(call) && call.hasApproxFunc();
    // The two results of llvm.frexp are two functions of its argument.
    if (name == "llvm.frexp" && types.size() == 2) {
      element.name = result.empty() ? "__ocml_frexp_mant" : "__ocml_frexp_exp";
    }
    for (const Scalars& argument : arguments) {
      element.arguments.push_back(argument[argument.size() == 1 ? 0 : result.size()]);
    }
    const auto scalar = lower_scalar_call(lowering.arithmetic(), element);
    if (!scalar) return std::nullopt;
    result.push_back(*scalar);
  }
  return result.empty() ? std::nullopt : CallResult(result);
}

}  // namespace

std::optional<Typed> lower_scalar_call(Arithmetic& arithmetic, const LibraryCall& call) {
  for (const auto family : library_lowerings()) {
    if (const auto result = family(arithmetic, call)) return result;
  }
  return std::nullopt;
}

std::optional<Scalars> lower_packed_call(Arithmetic& arithmetic, const PackedCall& call) {
  for (const auto family :
       {lower_lane_swap, lower_state_call, lower_packed_conversion, lower_dot_call}) {
    if (CallResult result = family(arithmetic, call)) return result;
  }
  return std::nullopt;
}

std::uint64_t immediate_of(Arithmetic& arithmetic, Typed argument) {
  const auto value = arithmetic.builder().constant_value(argument.reg);
  if (!value) throw Unsupported("a variable where an instruction takes a constant");
  return *value;
}

Scalars lower_call(Lowering& lowering, const llvm::CallInst& call) {
  lower_restraint(lowering, call);
  if (call.isInlineAsm()) return lower_assembly(lowering, call);
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) throw Unsupported("a call through a function pointer");
  const llvm::Intrinsic::ID intrinsic = callee->getIntrinsicID();
  const std::string name =
      (intrinsic != llvm::Intrinsic::not_intrinsic ? llvm::Intrinsic::getBaseName(intrinsic)
                                                   : true_name(*callee))
          .str();
  if (!callee->isDeclaration() && name != kAssertFunction) {
    throw Unsupported((callee->isVarArg() ? "a variadic call of " : "a recursive call of ") +
                      short_name(name));
  }
  for (const auto family :
       {lower_hint, lower_stop, lower_synchronisation, lower_ballot, lower_packet_address,
        lower_matrix_call, lower_print, lower_library_call}) {
    if (CallResult result = family(lowering, call, name)) return std::move(*result);
  }
  throw Unsupported("a call of " + short_name(name));
}

}  // namespace wavecheck::emulator
