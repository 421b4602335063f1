// The steps of the pipeline that concern a function's local variables.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::dyn_cast;
using llvm::isa;

std::optional<std::uint64_t> size_of(const llvm::AllocaInst& variable) {
  const auto size = variable.getAllocationSize(variable.getModule()->getDataLayout());
  return size ? std::optional(size->getFixedValue()) : std::nullopt;
}

bool is_mark(const llvm::User* user) {
  const auto* fill = dyn_cast<llvm::MemSetInst>(user);
  const auto* frozen = fill != nullptr ? dyn_cast<llvm::FreezeInst>(fill->getValue()) : nullptr;
  return frozen != nullptr && isa<llvm::UndefValue>(frozen->getOperand(0));
}

/// A buffer's descriptor is not made of bytes, so a mark would keep it out of registers.
bool holds_descriptor(const llvm::Type* type) {
  constexpr unsigned kDescriptorSpace = 8;
  return type->isPointerTy() ? type->getPointerAddressSpace() == kDescriptorSpace
                             : llvm::any_of(type->subtypes(), holds_descriptor);
}

struct Place {
  llvm::Value* base = nullptr;
  std::int64_t offset = 0;
};

/// Looks through casts and constant offsets.
Place place_of(llvm::Value* pointer, const llvm::DataLayout& layout) {
  Place place{pointer};
  while (true) {
    if (auto* cast = dyn_cast<llvm::AddrSpaceCastOperator>(place.base)) {
      place.base = cast->getPointerOperand();
      continue;
    }
    auto* element = dyn_cast<llvm::GEPOperator>(place.base);
    if (element == nullptr) return place;
    llvm::APInt offset(layout.getIndexTypeSizeInBits(element->getType()), 0);
    if (!element->accumulateConstantOffset(layout, offset)) return place;
    place = {element->getPointerOperand(), place.offset + offset.getSExtValue()};
  }
}

/// Collects what may write through `pointer`, or let it escape. Marks and lifetimes go to `notes`.
void find_writers(llvm::Value* pointer, std::vector<llvm::Instruction*>& writers,
                  std::vector<llvm::Instruction*>& notes) {
  for (llvm::Use& use : pointer->uses()) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const bool is_source = isa<llvm::MemTransferInst>(user) && use.getOperandNo() == 1;
    if (isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user)) {
      find_writers(user, writers, notes);
    } else if (user->isLifetimeStartOrEnd() || is_mark(user)) {
      notes.push_back(user);
    } else if (!isa<llvm::LoadInst>(user) && !is_source) {
      writers.push_back(user);
    }
  }
}

bool forward_argument_copy(llvm::AllocaInst& variable) {
  std::vector<llvm::Instruction*> writers;
  std::vector<llvm::Instruction*> notes;
  find_writers(&variable, writers, notes);
  auto* copy = writers.size() == 1 ? dyn_cast<llvm::MemCpyInst>(writers.front()) : nullptr;
  if (copy == nullptr) return false;
  const llvm::DataLayout& layout = variable.getModule()->getDataLayout();
  const Place to = place_of(copy->getRawDest(), layout);
  const Place from = place_of(copy->getRawSource(), layout);
  const auto* length = dyn_cast<llvm::ConstantInt>(copy->getLength());
  const auto* argument = dyn_cast<llvm::Argument>(from.base);
  if (argument == nullptr || !argument->hasByRefAttr() || to.base != &variable || to.offset != 0 ||
      !llvm::isAligned(variable.getAlign(), from.offset) || length == nullptr ||
      length->getZExtValue() != size_of(variable)) {
    return false;
  }
  copy->eraseFromParent();
  for (llvm::Instruction* note : notes) note->eraseFromParent();
  // Pointers of all address spaces are alike to the emulator, so the cast is free.
  llvm::IRBuilder<> builder(&variable);
  llvm::Value* source = builder.CreateConstGEP1_64(builder.getInt8Ty(), from.base, from.offset);
  variable.replaceAllUsesWith(builder.CreateAddrSpaceCast(source, variable.getType()));
  variable.eraseFromParent();
  return true;
}

void pin_if_overrun(llvm::Instruction& access, llvm::Value* pointer, std::uint64_t bytes) {
  llvm::Module& module = *access.getModule();
  const Place place = place_of(pointer, module.getDataLayout());
  auto* variable = dyn_cast<llvm::AllocaInst>(place.base);
  if (variable == nullptr || (place.offset >= 0 && place.offset + bytes <= size_of(*variable)))
    return;
  llvm::IRBuilder<> builder(&access);
  builder.CreateCall(
      module.getOrInsertFunction(kPinFunction, builder.getVoidTy(), variable->getType()), variable);
}

}  // namespace

void mark_unset_variables(llvm::Function& function) {
  for (llvm::AllocaInst* variable : all_of_kind<llvm::AllocaInst>(function)) {
    const std::uint64_t size = size_of(*variable).value_or(0);
    if (size == 0 || holds_descriptor(variable->getAllocatedType())) continue;
    std::vector<llvm::Instruction*> births;
    for (llvm::User* user : variable->users()) {
      auto* call = dyn_cast<llvm::IntrinsicInst>(user);
      if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::lifetime_start) {
        births.push_back(call);
      }
    }
    if (births.empty()) births.push_back(variable);
    for (llvm::Instruction* birth : births) {
      // The variables stay together at the top, where the inliner looks for them.
      llvm::Instruction* next = birth->getNextNode();
      while (isa<llvm::AllocaInst>(next)) next = next->getNextNode();
      llvm::IRBuilder<> builder(next);
      if (birth->getDebugLoc()) builder.SetCurrentDebugLocation(birth->getDebugLoc());
      llvm::Value* unset = builder.CreateFreeze(llvm::PoisonValue::get(builder.getInt8Ty()));
      builder.CreateMemSet(variable, unset, size, variable->getAlign());
    }
  }
}

void remove_marks(llvm::Function& function) {
  for (llvm::IntrinsicInst* call : all_of_kind<llvm::IntrinsicInst>(function)) {
    if (is_mark(call) || call->isLifetimeStartOrEnd()) call->eraseFromParent();
  }
}

void split_double_results(llvm::Function& function) {
  struct Split {
    const char* whole;
    const char* returned;
    const char* stored;
  };
  static constexpr std::array<Split, 4> kSplits = {{
      {"__ocml_sincos_", "__ocml_sin_", "__ocml_cos_"},
      {"__ocml_sincospi_", "__ocml_sinpi_", "__ocml_cospi_"},
      {"__ocml_frexp_", "__ocml_frexp_mant_", "__ocml_frexp_exp_"},
      {"__ocml_modf_", "__ocml_modf_fraction_", "__ocml_trunc_"},
  }};
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (call->getCalledFunction() == nullptr || call->arg_size() != 2) continue;
    for (const Split& split : kSplits) {
      llvm::StringRef suffix = call->getCalledFunction()->getName();
      if (!suffix.consume_front(split.whole) || suffix.contains('_')) continue;
      llvm::IRBuilder<> builder(call);
      llvm::Value* x = call->getArgOperand(0);
      const auto apply = [&](const std::string& name, llvm::Type* type) {
        return builder.CreateCall(
            function.getParent()->getOrInsertFunction(name + suffix.str(), type, x->getType()), x);
      };
      const bool stores_exponent = llvm::StringRef(split.stored).ends_with("exp_");
      builder.CreateStore(
          apply(split.stored, stores_exponent ? builder.getInt32Ty() : x->getType()),
          call->getArgOperand(1));
      call->replaceAllUsesWith(apply(split.returned, x->getType()));
      call->eraseFromParent();
      break;
    }
  }
}

bool forward_argument_copies(llvm::Function& function) {
  if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) return false;
  bool changed = false;
  for (bool again = true; again; changed |= again) {
    again = false;
    for (llvm::AllocaInst* variable : all_of_kind<llvm::AllocaInst>(function)) {
      again |= forward_argument_copy(*variable);
    }
  }
  return changed;
}

void pin_overrun_variables(llvm::Function& function) {
  const llvm::DataLayout& layout = function.getParent()->getDataLayout();
  for (llvm::Instruction& access : llvm::instructions(function)) {
    if (isa<llvm::LoadInst, llvm::StoreInst>(access)) {
      pin_if_overrun(access, llvm::getLoadStorePointerOperand(&access),
                     layout.getTypeStoreSize(llvm::getLoadStoreType(&access)));
    }
    const auto* bulk = dyn_cast<llvm::MemIntrinsic>(&access);
    const auto* length = bulk != nullptr ? dyn_cast<llvm::ConstantInt>(bulk->getLength()) : nullptr;
    if (length == nullptr) continue;
    pin_if_overrun(access, bulk->getRawDest(), length->getZExtValue());
    if (const auto* copy = dyn_cast<llvm::MemTransferInst>(bulk)) {
      pin_if_overrun(access, copy->getRawSource(), length->getZExtValue());
    }
  }
}

}  // namespace wavecheck::emulator
