// `printf` is a chain of calls, each of which appends to the message that the one before it gave.
#include <llvm/IR/Constants.h>

#include <algorithm>

#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

/// What follows "printf_" or "fprintf_". Empty for any other value.
llvm::StringRef printing_step(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (call == nullptr || call->getCalledFunction() == nullptr) return {};
  llvm::StringRef name = call->getCalledFunction()->getName();
  return name.consume_front("__ockl_printf_") || name.consume_front("__ockl_fprintf_") ? name : "";
}

std::uint64_t printing_constant(const llvm::Value* value) {
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);
  if (number == nullptr) throw Unsupported("a printf that is put together at run time");
  return number->getZExtValue();
}

void collect_message(Lowering& lowering, const llvm::Value* message, Op& print) {
  const llvm::StringRef step = printing_step(message);
  if (step.empty()) throw Unsupported("a printf that is put together at run time");
  if (step.ends_with("begin")) {
    print.immediate = step == "stderr_begin" ? 1 : 0;
    return;
  }
  const auto& call = llvm::cast<llvm::CallInst>(*message);
  collect_message(lowering, call.getArgOperand(0), print);
  if (step == "append_string_n") {
    print.parts.push_back({.reg = lowering.scalar(call.getArgOperand(1)).reg});
    return;
  }
  const std::uint64_t count = printing_constant(call.getArgOperand(1));
  for (unsigned i = 2; i < std::min<std::uint64_t>(2 + count, call.arg_size() - 1); ++i)
    print.parts.push_back({.reg = lowering.scalar(call.getArgOperand(i)).reg, .size = 8});
}

}  // namespace

std::optional<Scalars> lower_print(Lowering& lowering, const llvm::CallInst& call,
                                   std::string_view /*name*/) {
  const llvm::StringRef step = printing_step(&call);
  const bool appends = step == "append_args" || step == "append_string_n";
  if (!appends && !step.ends_with("begin")) return std::nullopt;
  // The last argument says that the message is complete.
  if (appends && printing_constant(call.getArgOperand(call.arg_size() - 1)) != 0) {
    Op print{.code = Opcode::kPrint};
    collect_message(lowering, &call, print);
    lowering.builder().effect(std::move(print));
  }
  return Scalars{lowering.arithmetic().constant(kInt64, 0)};
}

}  // namespace wavecheck::emulator
