#include <llvm/IR/Constants.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <string>

#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::cast;
using llvm::dyn_cast;
using llvm::Instruction;
using enum Opcode;

std::optional<Opcode> binary_opcode(unsigned opcode) {
  switch (opcode) {
    case Instruction::Add: return kAdd;
    case Instruction::Sub: return kSub;
    case Instruction::Mul: return kMul;
    case Instruction::UDiv: return kUDiv;
    case Instruction::SDiv: return kSDiv;
    case Instruction::URem: return kURem;
    case Instruction::SRem: return kSRem;
    case Instruction::Shl: return kShl;
    case Instruction::LShr: return kLShr;
    case Instruction::AShr: return kAShr;
    case Instruction::And: return kAnd;
    case Instruction::Or: return kOr;
    case Instruction::Xor: return kXor;
    case Instruction::FAdd: return kFAdd;
    case Instruction::FSub: return kFSub;
    case Instruction::FMul: return kFMul;
    case Instruction::FDiv: return kFDiv;
    default: return std::nullopt;
  }
}

/// One scalar of an operation that treats all the elements of a vector alike.
Typed lower_element(Arithmetic& a, const llvm::Operator& op, const Scalars& in, Scalar to) {
  if (const auto code = binary_opcode(op.getOpcode())) {
    if (code == kFDiv && to == kFloat && cast<llvm::FPMathOperator>(op).hasApproxFunc()) {
      return a.floating(kFMul, in[0],
                        lower_fast_math_call(a, {"llvm.amdgcn.rcp", {in[1]}, to}).value());
    }
    if (to.format != Format::kInteger) return a.floating(*code, in);
    const auto* flags = dyn_cast<llvm::OverflowingBinaryOperator>(&op);
    return a.integer(*code, in[0], in[1],
                     {.no_signed_wrap = flags != nullptr && flags->hasNoSignedWrap()});
  }
  switch (op.getOpcode()) {
    case Instruction::FNeg: return a.integer(kXor, in[0], to.sign());
    case Instruction::FRem:
      return lower_math_call(a, {.name = "__ocml_fmod", .arguments = in, .result = to}).value();
    case Instruction::ICmp:
    case Instruction::FCmp:
      return lower_comparison(a, cast<llvm::CmpInst>(op).getPredicate(), in[0], in[1]);
    case Instruction::Select: return a.select(in[0], in[1], in[2]);
    case Instruction::Freeze:
    case Instruction::AddrSpaceCast: return in[0];
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::PtrToInt: return a.resize(in[0], to);
    case Instruction::IntToPtr:
      if (!in[0].type.wide()) throw Unsupported("a pointer made from a 32-bit integer");
      return a.resize(in[0], to);
    case Instruction::SExt:
    case Instruction::FPTrunc:
    case Instruction::FPExt:
    case Instruction::SIToFP:
    case Instruction::FPToSI: return a.convert(in[0], to, true);
    case Instruction::UIToFP:
    case Instruction::FPToUI: return a.convert(in[0], to, false);
    default:
      throw Unsupported(std::string("the instruction ") +
                        Instruction::getOpcodeName(op.getOpcode()));
  }
}

Scalars lower_elementwise(Lowering& lowering, const llvm::Operator& op) {
  std::vector<Scalars> operands;
  for (const llvm::Value* operand : op.operands()) operands.push_back(lowering.scalars(operand));
  Scalars result;
  for (const Scalar type : lowering.scalar_types(op.getType())) {
    Scalars in;
    for (const Scalars& operand : operands) {
      in.push_back(operand[operand.size() == 1 ? 0 : result.size()]);
    }
    result.push_back(lower_element(lowering.arithmetic(), op, in, type));
  }
  return result;
}

bool is_long_integer(const llvm::Type* type) {
  return type->isIntOrIntVectorTy() && type->getScalarSizeInBits() > 64;
}

/// A long integer as `count` whole words.
Scalars extended_words(Arithmetic& a, Scalars words, std::size_t count, bool is_signed) {
  words.back() = a.resize(words.back(), kInt64, is_signed);
  words.resize(count, is_signed ? a.integer(kAShr, words.back(), 63) : a.constant(kInt64, 0));
  return words;
}

Scalars shift_long_integer(Arithmetic& a, Opcode code, const Scalars& x, std::uint64_t count) {
  const std::size_t size = x.size();
  Scalars words = extended_words(a, x, (2 * size) + 1, code == kAShr);
  // A shift to the left is one to the right of the number with as many words of zeros below it.
  if (code == kShl) words.insert(words.begin(), size, a.constant(kInt64, 0));
  const std::uint64_t first = code == kShl ? (64 * size) - count : count;
  Scalars result;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t at = (first / 64) + i;
    Typed word = a.integer(kLShr, words[at], first % 64);
    if (first % 64 != 0)
      word = a.integer(kOr, word, a.integer(kShl, words[at + 1], 64 - (first % 64)));
    result.push_back(a.resize(word, x[i].type));
  }
  return result;
}

/// What packing a struct into one integer needs, and multiplying out to 128 bits.
Scalars lower_long_integer(Lowering& lowering, const llvm::Operator& op) {
  Arithmetic& a = lowering.arithmetic();
  const unsigned opcode = op.getOpcode();
  Scalars x = lowering.scalars(op.getOperand(0));
  const bool is_128 = op.getType()->isIntegerTy(128);
  // Between a buffer descriptor and its bits.
  if ((opcode == Instruction::PtrToInt || opcode == Instruction::IntToPtr) &&
      x.size() == lowering.leaves(op.getType()).size()) {
    return x;
  }
  if (opcode == Instruction::Trunc && !op.getType()->isVectorTy()) {
    return a.repack(x, lowering.scalar_types(op.getType()));
  }
  if (op.getType()->isIntegerTy() && (opcode == Instruction::ZExt || opcode == Instruction::SExt)) {
    const std::vector<Scalar> types = lowering.scalar_types(op.getType());
    return a.repack(extended_words(a, x, types.size(), opcode == Instruction::SExt), types);
  }
  const Opcode code =
      op.getType()->isIntegerTy() ? binary_opcode(opcode).value_or(kRefuse) : kRefuse;
  const Scalars y = code != kRefuse ? lowering.scalars(op.getOperand(1)) : Scalars();
  if (code == kAnd || code == kOr || code == kXor) return lower_elementwise(lowering, op);
  if (is_128 && (code == kAdd || code == kSub)) {
    const Typed low = a.integer(code, x[0], y[0]);
    const Typed carry = code == kAdd ? a.integer(kULess, low, x[0]) : a.integer(kULess, x[0], y[0]);
    const Typed high = a.integer(code, x[1], y[1]);
    return {low, a.integer(code, high, a.resize(carry, kInt64))};
  }
  if (is_128 && code == kMul) {
    Typed high = a.integer(kUMulHigh, x[0], y[0]);
    high = a.integer(kAdd, high, a.integer(kMul, x[0], y[1]));
    high = a.integer(kAdd, high, a.integer(kMul, x[1], y[0]));
    return {a.integer(kMul, x[0], y[0]), high};
  }
  if (code == kShl || code == kLShr || code == kAShr) {
    const auto count = lowering.builder().constant_value(y[0].reg);
    if (count && *count < op.getType()->getIntegerBitWidth())
      return shift_long_integer(a, code, x, *count);
  }
  throw Unsupported(std::string(Instruction::getOpcodeName(opcode)) + " on more than 64 bits");
}

Reg add_index(Lowering& lowering, Reg pointer, Typed index, std::uint64_t stride) {
  ProgramBuilder& builder = lowering.builder();
  Reg position = lowering.arithmetic().resize(index, kInt64, true).reg;
  if (!std::has_single_bit(stride)) {
    position = builder.pure(kMul, Type::kI64, {position, builder.i64(stride)});
    stride = 1;
  }
  Opcode code = kIndex;
  if (const auto narrow = builder.operand_of(position, kSignExtend)) {
    code = kIndexSigned;
    position = *narrow;
  } else if (const auto positive = builder.operand_of(position, kZeroExtend)) {
    code = kIndexUnsigned;
    position = *positive;
  }
  return builder.pure(code, Type::kI64, {pointer, position}, std::countr_zero(stride));
}

Typed lower_address(Lowering& lowering, const llvm::GEPOperator& op) {
  if (op.getType()->isVectorTy()) throw Unsupported("a vector of addresses");
  Reg pointer = lowering.scalar(op.getPointerOperand()).reg;
  std::uint64_t displacement = 0;
  for (auto step = llvm::gep_type_begin(op); step != llvm::gep_type_end(op); ++step) {
    const auto* known = dyn_cast<llvm::ConstantInt>(step.getOperand());
    if (llvm::StructType* record = step.getStructTypeOrNull()) {
      const auto field = static_cast<unsigned>(known->getZExtValue());
      displacement += lowering.layout().getStructLayout(record)->getElementOffset(field);
      continue;
    }
    const std::uint64_t stride = step.getSequentialElementStride(lowering.layout());
    if (known != nullptr) {
      displacement += static_cast<std::uint64_t>(known->getSExtValue()) * stride;
    } else {
      pointer = add_index(lowering, pointer, lowering.scalar(step.getOperand()), stride);
    }
  }
  return {lowering.builder().displace(pointer, static_cast<std::int64_t>(displacement)), kInt64};
}

/// Libraries take the low word of a pointer for an address in shared memory. Pointers here need all
/// of their 64 bits, so this goes back to the one that `bits` came from.
std::optional<Reg> pointer_behind(Lowering& lowering, const llvm::Value* bits) {
  const auto* op = dyn_cast<llvm::Operator>(bits);
  const unsigned opcode = llvm::Operator::getOpcode(bits);
  if (opcode == Instruction::PtrToInt) return lowering.scalar(op->getOperand(0)).reg;
  if (opcode == Instruction::Trunc) return pointer_behind(lowering, op->getOperand(0));
  if (opcode != Instruction::Add) return std::nullopt;
  const auto base = pointer_behind(lowering, op->getOperand(0));
  if (!base) return std::nullopt;
  return add_index(lowering, *base, lowering.scalar(op->getOperand(1)), 1);
}

/// How many scalars of an aggregate come before one of its members.
std::ptrdiff_t scalars_before(const Lowering& lowering, llvm::Type* type,
                              llvm::ArrayRef<unsigned> path) {
  std::size_t count = 0;
  for (const unsigned index : path) {
    for (unsigned i = 0; i < index; ++i) {
      count += lowering.leaves(llvm::ExtractValueInst::getIndexedType(type, i)).size();
    }
    type = llvm::ExtractValueInst::getIndexedType(type, index);
  }
  return static_cast<std::ptrdiff_t>(count);
}

Scalars lower_aggregate(Lowering& lowering, const llvm::Operator& op) {
  Scalars whole = lowering.scalars(op.getOperand(0));
  llvm::Type* type = op.getOperand(0)->getType();
  if (const auto* insert = dyn_cast<llvm::InsertValueInst>(&op)) {
    std::ranges::copy(lowering.scalars(op.getOperand(1)),
                      whole.begin() + scalars_before(lowering, type, insert->getIndices()));
    return whole;
  }
  const auto first =
      whole.begin() + scalars_before(lowering, type, cast<llvm::ExtractValueInst>(op).getIndices());
  return {first, first + std::ssize(lowering.leaves(op.getType()))};
}

Scalars lower_vector_element(Lowering& lowering, const llvm::Operator& op) {
  Arithmetic& a = lowering.arithmetic();
  Scalars elements = lowering.scalars(op.getOperand(0));
  const Typed index = lowering.scalar(op.getOperand(op.getNumOperands() - 1));
  const auto known = lowering.builder().constant_value(index.reg);
  const auto choose = [&](std::size_t i, Typed chosen, Typed otherwise) {
    if (known) return *known == i ? chosen : otherwise;
    return a.select(a.integer(kEqual, index, i), chosen, otherwise);
  };
  if (op.getOpcode() == Instruction::InsertElement) {
    const Typed value = lowering.scalar(op.getOperand(1));
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = choose(i, value, elements[i]);
    return elements;
  }
  Typed result = a.undefined(elements.front().type);
  for (std::size_t i = 0; i < elements.size(); ++i) result = choose(i, elements[i], result);
  return {result};
}

Scalars lower_vector_shuffle(Lowering& lowering, const llvm::Operator& op) {
  const auto* shuffle = dyn_cast<llvm::ShuffleVectorInst>(&op);
  if (shuffle == nullptr) throw Unsupported("a constant shufflevector");
  Scalars both = lowering.scalars(op.getOperand(0));
  llvm::append_range(both, lowering.scalars(op.getOperand(1)));
  Scalars result;
  for (const int index : shuffle->getShuffleMask()) {
    result.push_back(index < 0 ? lowering.arithmetic().undefined(both[0].type) : both[index]);
  }
  return result;
}

}  // namespace

Typed lower_comparison(Arithmetic& arithmetic, unsigned predicate, Typed a, Typed b) {
  using Compare = llvm::CmpInst;
  const auto as_predicate = static_cast<Compare::Predicate>(predicate);
  switch (as_predicate) {
    case Compare::ICMP_EQ: return arithmetic.integer(kEqual, a, b);
    case Compare::ICMP_NE: return arithmetic.integer(kNotEqual, a, b);
    case Compare::ICMP_ULT: return arithmetic.integer(kULess, a, b);
    case Compare::ICMP_ULE: return arithmetic.integer(kULessEqual, a, b);
    case Compare::ICMP_SLT: return arithmetic.integer(kSLess, a, b);
    case Compare::ICMP_SLE: return arithmetic.integer(kSLessEqual, a, b);
    case Compare::FCMP_FALSE: return arithmetic.constant(kBool, 0);
    case Compare::FCMP_OEQ: return arithmetic.floating(kFEqual, a, b);
    case Compare::FCMP_OLT: return arithmetic.floating(kFLess, a, b);
    case Compare::FCMP_OLE: return arithmetic.floating(kFLessEqual, a, b);
    case Compare::FCMP_UNO: return arithmetic.floating(kFUnordered, a, b);
    case Compare::FCMP_ONE: {
      const Typed less = arithmetic.floating(kFLess, a, b);
      return arithmetic.integer(kOr, less, arithmetic.floating(kFLess, b, a));
    }
    case Compare::ICMP_UGT:
    case Compare::ICMP_UGE:
    case Compare::ICMP_SGT:
    case Compare::ICMP_SGE:
    case Compare::FCMP_OGT:
    case Compare::FCMP_OGE:
      return lower_comparison(arithmetic, Compare::getSwappedPredicate(as_predicate), b, a);
    default:
      return arithmetic.invert(
          lower_comparison(arithmetic, Compare::getInversePredicate(as_predicate), a, b));
  }
}

Scalars lower_operator(Lowering& lowering, const llvm::Operator& op) {
  switch (op.getOpcode()) {
    case Instruction::GetElementPtr: return {lower_address(lowering, cast<llvm::GEPOperator>(op))};
    case Instruction::ExtractValue:
    case Instruction::InsertValue: return lower_aggregate(lowering, op);
    case Instruction::BitCast:
      return lowering.arithmetic().repack(lowering.scalars(op.getOperand(0)),
                                          lowering.scalar_types(op.getType()));
    case Instruction::IntToPtr:
      if (!op.getOperand(0)->getType()->isIntegerTy(32)) break;
      if (const auto pointer = pointer_behind(lowering, op.getOperand(0)))
        return {{*pointer, kInt64}};
      break;
    case Instruction::Freeze:
      // The mark of an unset variable, which has the line of its declaration.
      if (llvm::isa<llvm::UndefValue>(op.getOperand(0))) return lowering.undefined(op.getType());
      [[fallthrough]];
    case Instruction::Select: return lower_elementwise(lowering, op);
    default: break;
  }
  if (is_long_integer(op.getType()) ||
      (op.getNumOperands() > 0 && is_long_integer(op.getOperand(0)->getType()))) {
    return lower_long_integer(lowering, op);
  }
  switch (op.getOpcode()) {
    case Instruction::ExtractElement:
    case Instruction::InsertElement: return lower_vector_element(lowering, op);
    case Instruction::ShuffleVector: return lower_vector_shuffle(lowering, op);
    default: return lower_elementwise(lowering, op);
  }
}

}  // namespace wavecheck::emulator
