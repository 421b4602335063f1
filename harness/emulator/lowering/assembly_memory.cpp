// Inline assembly that is one load or store, and what follows it without operands.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>

#include "harness/emulator/lowering/assembly.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

struct AssemblyAccess {
  bool stores = false;
  unsigned bits = 0;
  bool is_signed = false;
  std::int64_t offset = 0;
  bool is_coherent = false;  ///< It goes past the caches of a compute unit, as an atomic does.
};

std::optional<AssemblyAccess> find_access(const AssemblyStatement& statement) {
  static const std::map<llvm::StringRef, unsigned> kBits = {
      {"byte", 8},    {"ubyte", 8},  {"sbyte", 8},    {"short", 16}, {"ushort", 16},
      {"sshort", 16}, {"dword", 32}, {"dwordx2", 64}, {"b8", 8},     {"u8", 8},
      {"i8", 8},      {"b16", 16},   {"u16", 16},     {"i16", 16},   {"b32", 32},
      {"b64", 64},    {"b128", 128}, {"dwordx4", 128}};
  const auto [space, rest] = llvm::StringRef(statement.mnemonic).split('_');
  const auto [verb, type] = rest.split('_');
  AssemblyAccess access{.stores = verb == "store" || verb == "write"};
  if ((space != "flat" && space != "global" && space != "ds") || !kBits.contains(type) ||
      !(access.stores || verb == "load" || verb == "read") || statement.operands.size() != 2) {
    return std::nullopt;
  }
  access.bits = kBits.at(type);
  access.is_signed = type == "sbyte" || type == "sshort" || type.starts_with("i");
  for (const auto& [name, value] : statement.modifiers) {
    if (name == "lds" ||
        (name == "offset" && llvm::StringRef(value).getAsInteger(0, access.offset)))
      return std::nullopt;
    access.is_coherent |=
        name == "glc" || name == "sc1" || value == "SCOPE_DEV" || value == "SCOPE_SYS";
  }
  return access;
}

template <typename Access>
void mark_access(Access& instruction, const AssemblyAccess& access) {
  instruction.setVolatile(true);
  if (access.is_coherent) {
    instruction.setAtomic(llvm::AtomicOrdering::Monotonic,
                          instruction.getContext().getOrInsertSyncScopeID("agent"));
  }
}

void expand_assembly_access(llvm::CallInst& call) {
  const std::vector<AssemblyStatement> statements = parse_assembly(call);
  const auto access = statements.empty() ? std::nullopt : find_access(statements.front());
  if (!access) return;
  std::string rest;
  for (const AssemblyStatement& statement : llvm::drop_begin(statements))
    rest += statement.text + "\n";
  const std::vector<AssemblyOperand> operands = assembly_operands(call);
  const auto input = [&](int position) {
    const auto number = operand_number(statements.front().operands[position]);
    return number && *number < operands.size() ? operands[*number].input : nullptr;
  };
  llvm::Value* address = input(access->stores ? 0 : 1);
  llvm::Value* data = access->stores ? input(1) : &call;
  if (address == nullptr || data == nullptr || llvm::StringRef(rest).contains('$') ||
      access->stores != call.getType()->isVoidTy()) {
    return;
  }
  // Pointers here have 64 bits, so a 32-bit offset into shared memory means nothing.
  const unsigned data_bits = data->getType()->getPrimitiveSizeInBits();
  if (data_bits < access->bits ||
      !(address->getType()->isPointerTy() || address->getType()->isIntegerTy(64))) {
    return;
  }

  llvm::IRBuilder<> builder(&call);
  if (!address->getType()->isPointerTy())
    address = builder.CreateIntToPtr(address, builder.getPtrTy());
  address = builder.CreateConstGEP1_64(builder.getInt8Ty(), address, access->offset);
  llvm::Type* in_memory = builder.getIntNTy(access->bits);
  llvm::Type* in_register = builder.getIntNTy(data_bits);
  if (access->stores) {
    llvm::Value* value = builder.CreateTrunc(builder.CreateBitCast(data, in_register), in_memory);
    mark_access(*builder.CreateAlignedStore(value, address, llvm::Align(1)), *access);
  } else {
    llvm::LoadInst* value = builder.CreateAlignedLoad(in_memory, address, llvm::Align(1));
    mark_access(*value, *access);
    call.replaceAllUsesWith(builder.CreateBitCast(
        builder.CreateIntCast(value, in_register, access->is_signed), call.getType()));
  }
  const llvm::StringRef constraints =
      llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->getConstraintString();
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), rest,
                                          constraints.contains("~{memory}") ? "~{memory}" : "",
                                          true));
  call.eraseFromParent();
}

}  // namespace

void expand_assembly_accesses(llvm::Function& function) {
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (call->isInlineAsm()) expand_assembly_access(*call);
  }
}

}  // namespace wavecheck::emulator
