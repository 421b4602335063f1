#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstdint>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

constexpr std::uint64_t kWholeRange = UINT32_MAX;

llvm::CallInst* call_of(llvm::Value* value, llvm::StringRef prefix) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee = call == nullptr ? nullptr : call->getCalledFunction();
  return callee != nullptr && callee->getName().starts_with(prefix) ? call : nullptr;
}

/// The address behind a descriptor with no stride and no limit. Null for any other.
llvm::Value* base_of(llvm::Value* descriptor) {
  const llvm::CallInst* made = call_of(descriptor, "llvm.amdgcn.make.buffer.rsrc");
  if (made == nullptr) return nullptr;
  const auto* stride = llvm::dyn_cast<llvm::ConstantInt>(made->getArgOperand(1));
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(made->getArgOperand(2));
  const bool plain = stride != nullptr && stride->isZero() && size != nullptr &&
                     size->getZExtValue() == kWholeRange;
  return plain ? made->getArgOperand(0) : nullptr;
}

void expand_access(llvm::CallInst& call) {
  // A store's value, then the descriptor, the lane's offset, the wave's offset and cache flags.
  const bool stores = call.getType()->isVoidTy();
  const unsigned descriptor = stores ? 1 : 0;
  llvm::Value* base =
      call.arg_size() == descriptor + 4 ? base_of(call.getArgOperand(descriptor)) : nullptr;
  if (base == nullptr) return;
  llvm::Type* type = stores ? call.getArgOperand(0)->getType() : call.getType();
  const std::uint64_t size = call.getModule()->getDataLayout().getTypeStoreSize(type);

  // Past the limit a load gives 0 and a store is dropped, which kernels use to mask lanes.
  llvm::IRBuilder<> builder(&call);
  llvm::BasicBlock* before = call.getParent();
  llvm::Value* within = builder.CreateICmpULE(call.getArgOperand(descriptor + 1),
                                              builder.getInt32(kWholeRange - size));
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(within, call.getIterator(), false));
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  llvm::Value* address = base;
  for (const unsigned offset : {descriptor + 1, descriptor + 2}) {
    address = builder.CreatePtrAdd(
        address, builder.CreateZExt(call.getArgOperand(offset), builder.getInt64Ty()));
  }
  if (stores) {
    builder.CreateAlignedStore(call.getArgOperand(0), address, llvm::Align(1));
  } else {
    llvm::LoadInst* loaded = builder.CreateAlignedLoad(type, address, llvm::Align(1));
    builder.SetInsertPoint(&call);
    llvm::PHINode* result = builder.CreatePHI(type, 2);
    result->addIncoming(loaded, loaded->getParent());
    result->addIncoming(llvm::Constant::getNullValue(type), before);
    call.replaceAllUsesWith(result);
  }
  call.eraseFromParent();
}

}  // namespace

void expand_buffer_accesses(llvm::Function& function) {
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    const bool is_access = call_of(call, "llvm.amdgcn.raw.ptr.buffer.load.") != nullptr ||
                           call_of(call, "llvm.amdgcn.raw.ptr.buffer.store.") != nullptr;
    // The other forms convert their data.
    if (is_access && !call->getCalledFunction()->getName().contains(".format."))
      expand_access(*call);
  }
}

}  // namespace wavecheck::emulator
