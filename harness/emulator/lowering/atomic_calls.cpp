// The step of the pipeline that turns AMDGPU's atomic intrinsics into LLVM's own instructions.
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>

#include <map>

#include "harness/emulator/lowering/atomic_calls.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {

std::optional<llvm::AtomicRMWInst::BinOp> atomic_operation(llvm::StringRef name) {
  using enum llvm::AtomicRMWInst::BinOp;
  static const std::map<llvm::StringRef, llvm::AtomicRMWInst::BinOp> kByName = {
      {"swap", Xchg}, {"add", Add},   {"sub", Sub},   {"smin", Min},     {"umin", UMin},
      {"smax", Max},  {"umax", UMax}, {"and", And},   {"or", Or},        {"xor", Xor},
      {"fadd", FAdd}, {"fmin", FMin}, {"fmax", FMax}, {"inc", UIncWrap}, {"dec", UDecWrap}};
  const auto found = kByName.find(name.split('.').first);
  return found == kByName.end() ? std::nullopt : std::optional(found->second);
}

llvm::Value* create_atomic(llvm::IRBuilderBase& builder, llvm::AtomicRMWInst::BinOp operation,
                           llvm::Value* pointer, llvm::Value* value) {
  llvm::Type* given = value->getType();
  // Older intrinsics spell bf16 as i16.
  if (operation == llvm::AtomicRMWInst::FAdd && given->isIntOrIntVectorTy(16))
    value = builder.CreateBitCast(value, given->getWithNewType(builder.getBFloatTy()));
  return builder.CreateBitCast(
      builder.CreateAtomicRMW(operation, pointer, value, llvm::MaybeAlign(),
                              llvm::AtomicOrdering::Monotonic,
                              builder.getContext().getOrInsertSyncScopeID("agent")),
      given);
}

void expand_atomic_calls(llvm::Function& function) {
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (call->getCalledFunction() == nullptr) continue;
    llvm::StringRef name = call->getCalledFunction()->getName();
    if (name == "__ockl_atomic_add_noret_f32") name = "llvm.amdgcn.flat.atomic.fadd";
    if (!name.consume_front("llvm.amdgcn.") ||
        !(name.consume_front("flat.atomic.") || name.consume_front("global.atomic.") ||
          name.consume_front("ds."))) {
      continue;
    }
    const auto operation = atomic_operation(name);
    if (!operation) continue;
    llvm::IRBuilder<> builder(call);
    llvm::Value* old =
        create_atomic(builder, *operation, call->getArgOperand(0), call->getArgOperand(1));
    if (!call->use_empty()) call->replaceAllUsesWith(old);
    call->eraseFromParent();
  }
}

}  // namespace wavecheck::emulator
