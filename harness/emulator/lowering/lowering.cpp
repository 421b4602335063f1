#include "harness/emulator/lowering/lowering.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/GlobalVariable.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

#include "harness/emulator/lowering/pipeline.hpp"
#include "harness/emulator/lowering/source_files.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::dyn_cast;

constexpr unsigned kWordBits = 64;

std::pair<llvm::StringRef, unsigned> line_of(const llvm::DILocation& location) {
  llvm::StringRef file = location.getFilename();
  file.consume_front("./");
  return {file, location.getLine()};
}

Scalar float_scalar(const llvm::Type& type) {
  if (type.isHalfTy()) return kFloat16;
  if (type.isBFloatTy()) return kBFloat16;
  if (type.isFloatTy()) return kFloat;
  if (type.isDoubleTy()) return kDouble;
  std::string name;
  llvm::raw_string_ostream(name) << type;
  throw Unsupported("the type " + name);
}

}  // namespace

Lowering::Lowering(Program& program, const Profile& profile, const llvm::DataLayout& layout,
                   Globals& globals, ProgramBuilder::Reaches reaches)
    : program_(program),
      layout_(layout),
      globals_(globals),
      builder_(program, std::move(reaches)),
      arithmetic_(builder_, profile) {
  program_.sites.emplace_back();
}

std::vector<Leaf> Lowering::leaves(llvm::Type* type) const {
  std::vector<Leaf> result;
  const auto append = [&](llvm::Type* element, std::uint64_t offset) {
    for (const Leaf& leaf : leaves(element)) {
      result.push_back({leaf.type, leaf.offset + static_cast<std::uint32_t>(offset)});
    }
  };
  if (auto* record = dyn_cast<llvm::StructType>(type)) {
    for (unsigned i = 0; i < record->getNumElements(); ++i) {
      append(record->getElementType(i), layout_.getStructLayout(record)->getElementOffset(i));
    }
  } else if (type->isArrayTy() || type->isVectorTy()) {
    auto* vector = dyn_cast<llvm::FixedVectorType>(type);
    llvm::Type* element = type->getContainedType(0);
    const std::uint64_t count =
        vector != nullptr ? vector->getNumElements() : type->getArrayNumElements();
    for (std::uint64_t i = 0; i < count; ++i)
      append(element, layout_.getTypeAllocSize(element) * i);
  } else if (type->isIntegerTy() ||
             (type->isPointerTy() && layout_.getTypeSizeInBits(type) > kWordBits)) {
    const unsigned bits = layout_.getTypeSizeInBits(type);
    for (unsigned done = 0; done < bits; done += kWordBits) {
      result.push_back({{Format::kInteger, std::min(kWordBits, bits - done)}, done / 8});
    }
  } else if (!type->isVoidTy()) {
    result.push_back({type->isPointerTy() ? kInt64 : float_scalar(*type)});
  }
  return result;
}

std::vector<Scalar> Lowering::scalar_types(llvm::Type* type) const {
  std::vector<Scalar> types;
  for (const Leaf& leaf : leaves(type)) types.push_back(leaf.type);
  return types;
}

Scalars Lowering::undefined(llvm::Type* type) {
  Scalars result;
  for (const Leaf& leaf : leaves(type)) result.push_back(arithmetic_.undefined(leaf.type));
  return result;
}

Scalars Lowering::scalars(const llvm::Value* value) {
  if (const auto known = values_.find(value); known != values_.end()) return known->second;
  const auto* fixed = dyn_cast<llvm::Constant>(value);
  if (fixed == nullptr) throw Unsupported("the result of an unsupported instruction");
  Scalars result = constant(*fixed);
  define(value, result);
  return result;
}

Scalars Lowering::constant(const llvm::Constant& value) {
  llvm::Type* type = value.getType();
  if (llvm::isa<llvm::UndefValue>(value)) return undefined(type);
  if (const auto* variable = dyn_cast<llvm::GlobalVariable>(&value)) return {address_of(*variable)};
  if (llvm::isa<llvm::ConstantExpr>(value)) {
    return lower_operator(*this, llvm::cast<llvm::Operator>(value));
  }
  Scalars result;
  if (type->isAggregateType() || type->isVectorTy()) {
    for (unsigned i = 0; const llvm::Constant* element = value.getAggregateElement(i); ++i) {
      llvm::append_range(result, scalars(element));
    }
    return result;
  }
  if (value.isNullValue() && type->isPointerTy())
    return Scalars(leaves(type).size(), arithmetic_.constant(kInt64, 0));
  if (!llvm::isa<llvm::ConstantInt, llvm::ConstantFP>(value)) {
    throw Unsupported("the address of the function " + short_name(value.getName().str()));
  }
  const auto* number = dyn_cast<llvm::ConstantFP>(&value);
  const llvm::APInt bits =
      number != nullptr ? number->getValueAPF().bitcastToAPInt() : value.getUniqueInteger();
  for (const Leaf& leaf : leaves(type)) {
    result.push_back(arithmetic_.constant(
        leaf.type, bits.extractBitsAsZExtValue(leaf.type.bits, leaf.offset * 8)));
  }
  return result;
}

Typed Lowering::address_of(const llvm::GlobalVariable& variable) {
  if (variable.getAddressSpace() != kSharedAddressSpace) {
    return arithmetic_.constant(kInt64, globals_.of(variable).address);
  }
  Local local{.space = Space::kShared, .label = short_name(variable.getName().str())};
  if (variable.isDeclaration()) {
    // Every `extern __shared__` array is the same memory.
    local.dynamic = true;
    if (dynamic_shared_.reg == kNoReg) dynamic_shared_ = add_local(std::move(local));
    return dynamic_shared_;
  }
  local.size = layout_.getTypeAllocSize(variable.getValueType());
  local.offset = llvm::alignTo(program_.shared_bytes, variable.getAlign().valueOrOne());
  program_.shared_bytes = local.offset + local.size;
  return add_local(std::move(local));
}

Typed Lowering::add_local(Local local) {
  const std::uint64_t address = local_address(local.space, program_.locals.size());
  program_.locals.push_back(std::move(local));
  return arithmetic_.constant(kInt64, address);
}

void Lowering::move_to(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc().get();
  if (location == nullptr) return;
  while (location->getInlinedAt() != nullptr &&
         (location->getLine() == 0 || is_system_header(location->getFilename()))) {
    location = location->getInlinedAt();
  }
  if (location->getLine() == 0) return;
  const llvm::DILocation* outermost = location;
  while (outermost->getInlinedAt() != nullptr) outermost = outermost->getInlinedAt();
  const Line inner = line_of(*location);
  const Line outer = line_of(*outermost);
  const auto [site, is_new] = sites_.try_emplace({inner, outer}, program_.sites.size());
  if (is_new) {
    const bool in_helper = outer != inner && outer.second != 0;
    program_.sites.push_back(
        {inner.first.str(), inner.second,
         in_helper ? outer.first.str() + ":" + std::to_string(outer.second) : ""});
  }
  builder_.set_site(site->second);
}

}  // namespace wavecheck::emulator
