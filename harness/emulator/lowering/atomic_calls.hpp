// What the atomic intrinsics of flat, global, shared and buffer memory have in common.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace wavecheck::emulator {

/// By what follows "atomic." in an intrinsic's name: "fadd.v2f16".
std::optional<llvm::AtomicRMWInst::BinOp> atomic_operation(llvm::StringRef name);

/// A relaxed update that is atomic across the device. Gives the old value.
llvm::Value* create_atomic(llvm::IRBuilderBase& builder, llvm::AtomicRMWInst::BinOp operation,
                           llvm::Value* pointer, llvm::Value* value);

}  // namespace wavecheck::emulator
