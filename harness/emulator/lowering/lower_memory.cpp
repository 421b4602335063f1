#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <optional>
#include <string>
#include <utility>

#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// About what the hardware's scratch memory allows a thread.
constexpr std::uint64_t kMaxFrameBytes = std::uint64_t{128} << 10;

/// Sets input `index` to a pointer, and the next to the pointer that it was derived from.
void set_pointer(Lowering& lowering, Op& op, int index, const llvm::Value* pointer) {
  op.in[index] = lowering.scalar(pointer).reg;
  // Never through a phi: that could lead into a loop, whose registers mean nothing outside it.
  const llvm::Value* origin = pointer;
  while (isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(origin)) {
    origin = llvm::cast<llvm::User>(origin)->getOperand(0);
  }
  op.in[index + 1] = lowering.scalar(origin).reg;
}

void note_output(Lowering& lowering, const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  Program& program = lowering.program();
  for (const llvm::Value* object : objects) {
    const Reg reg = lowering.is_defined(object) ? lowering.scalar(object).reg : kNoReg;
    if (reg == kNoReg || !lowering.builder().is_invariant(reg)) {
      program.writes_elsewhere = true;
    } else if (!llvm::is_contained(program.outputs, reg)) {
      program.outputs.push_back(reg);
    }
  }
}

std::vector<Leaf> stored_leaves(const Lowering& lowering, llvm::Type* type) {
  if (type->isVectorTy() && !type->isPtrOrPtrVectorTy() && type->getScalarSizeInBits() % 8 != 0) {
    throw Unsupported("a vector of bits in memory");
  }
  std::vector<Leaf> leaves = lowering.leaves(type);
  const std::uint64_t size = lowering.layout().getTypeStoreSize(type);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const std::uint64_t end = i + 1 < leaves.size() ? leaves[i + 1].offset : size;
    if (leaves[i].offset + leaves[i].type.bytes() > end) {
      throw Unsupported("a 32-bit pointer in memory");
    }
  }
  return leaves;
}

Ordering ordering_of(const llvm::Instruction& instruction, llvm::AtomicOrdering order) {
  if (order == llvm::AtomicOrdering::NotAtomic) return {};
  llvm::SmallVector<llvm::StringRef> names;
  instruction.getContext().getSyncScopeNames(names);
  const llvm::StringRef name = names[*llvm::getAtomicSyncScopeID(&instruction)];
  Scope scope = name.starts_with("workgroup") ? Scope::kBlock : Scope::kDevice;
  if (name.starts_with("singlethread") || name.starts_with("wavefront")) scope = Scope::kNone;
  const bool releases = llvm::isReleaseOrStronger(order) && !isa<llvm::LoadInst>(instruction);
  const bool acquires = llvm::isAcquireOrStronger(order) && !isa<llvm::StoreInst>(instruction);
  return {.releases = releases ? scope : Scope::kNone,
          .acquires = acquires ? scope : Scope::kNone,
          .is_narrow = scope != Scope::kDevice};
}

template <typename Access>
Op access_op(Lowering& lowering, Opcode code, const Access& access, llvm::Type* type) {
  Op op{.code = code,
        .promises = {.is_volatile = access.isVolatile(), .is_atomic = access.isAtomic()},
        .size = static_cast<std::uint32_t>(lowering.layout().getTypeStoreSize(type)),
        .alignment = static_cast<std::uint32_t>(access.getAlign().value())};
  op.ordering = ordering_of(access, access.getOrdering());
  set_pointer(lowering, op, 0, access.getPointerOperand());
  return op;
}

/// Where in the arguments a load reads, if it certainly lies within one of them.
std::optional<std::uint64_t> argument_offset(Lowering& lowering, const Op& load) {
  const auto address = lowering.builder().constant_value(load.in[0]);
  const std::vector<Local>& locals = lowering.program().locals;
  if (!address || local_number(*address) >= locals.size()) return std::nullopt;
  const Local& local = locals[local_number(*address)];
  const std::uint64_t offset = *address - local_address(Space::kArgument, local_number(*address));
  if (local.space != Space::kArgument || offset > local.size || load.size > local.size - offset) {
    return std::nullopt;
  }
  return local.offset + offset;
}

Scalars lower_load(Lowering& lowering, const llvm::LoadInst& load) {
  ProgramBuilder& builder = lowering.builder();
  Op op = access_op(lowering, Opcode::kLoad, load, load.getType());
  if (const llvm::MDNode* idle = load.getMetadata(kIdleWavesMark))
    op.idle_waves = llvm::mdconst::extract<llvm::ConstantInt>(idle->getOperand(0))->getZExtValue();
  const auto in_arguments = argument_offset(lowering, op);
  Scalars result;
  for (const auto& [type, offset] : stored_leaves(lowering, load.getType())) {
    const Reg reg =
        in_arguments ? builder.argument(*in_arguments + offset, type.bytes()) : builder.variable();
    op.parts.push_back({reg, offset, type.bytes()});
    result.push_back({reg, type});
  }
  if (!in_arguments && op.size != 0) builder.access(std::move(op));
  for (Typed& scalar : result) {
    if (scalar.type.bits % 8 == 0) continue;
    const Scalar whole_bytes = {Format::kInteger, scalar.type.bytes() * 8};
    scalar = lowering.arithmetic().resize({scalar.reg, whole_bytes}, scalar.type);
  }
  return result;
}

/// Zero unless the value holds floats, as it may under the type of an integer.
std::uint64_t infinity_of(const llvm::Value* value) {
  const llvm::Type* type = value->getType()->getScalarType();
  if (type->isFloatingPointTy())
    return llvm::APFloat::getInf(type->getFltSemantics()).bitcastToAPInt().getLimitedValue();
  if (const auto* cast = dyn_cast<llvm::BitCastInst>(value))
    return infinity_of(cast->getOperand(0));
  const auto* built = dyn_cast<llvm::InsertElementInst>(value);
  return built != nullptr ? infinity_of(built->getOperand(1)) : 0;
}

void lower_store(Lowering& lowering, const llvm::StoreInst& store) {
  const llvm::Value* value = store.getValueOperand();
  Op op = access_op(lowering, Opcode::kStore, store, value->getType());
  if (lowering.program().has_tiles) op.infinity = infinity_of(value);
  for (const auto [leaf, scalar] :
       llvm::zip(stored_leaves(lowering, value->getType()), lowering.scalars(value))) {
    op.parts.push_back({scalar.reg, leaf.offset, leaf.type.bytes()});
  }
  if (op.size != 0) lowering.builder().access(std::move(op));
  note_output(lowering, store.getPointerOperand());
}

void lower_bulk(Lowering& lowering, const llvm::MemIntrinsic& call) {
  Op op{.code = Opcode::kFill,
        .promises = {.is_volatile = call.isVolatile()},
        .alignment = static_cast<std::uint32_t>(call.getDestAlign().valueOrOne().value())};
  set_pointer(lowering, op, 0, call.getRawDest());
  if (const auto* copy = dyn_cast<llvm::MemTransferInst>(&call)) {
    op.code = Opcode::kCopy;
    op.source_alignment = copy->getSourceAlign().valueOrOne().value();
    set_pointer(lowering, op, 2, copy->getRawSource());
  } else {
    op.in[2] = lowering.scalar(call.getArgOperand(1)).reg;
  }
  op.in[4] = lowering.arithmetic().resize(lowering.scalar(call.getLength()), kInt64).reg;
  lowering.builder().effect(std::move(op));
  note_output(lowering, call.getRawDest());
}

Typed lower_variable(Lowering& lowering, const llvm::AllocaInst& variable) {
  const auto size = variable.getAllocationSize(lowering.layout());
  if (!size || !variable.isStaticAlloca()) throw Unsupported("an array of variable length");
  std::uint64_t& frame = lowering.program().frame_bytes;
  const std::uint64_t offset = llvm::alignTo(frame, variable.getAlign());
  if (offset + size->getFixedValue() > kMaxFrameBytes) {
    throw Unsupported("a thread with over " + std::to_string(kMaxFrameBytes) +
                      " bytes of variables");
  }
  frame = offset + size->getFixedValue();
  return lowering.add_local({.space = Space::kPrivate,
                             .label = "a local variable",
                             .size = size->getFixedValue(),
                             .offset = offset});
}

AtomicKind atomic_kind(const llvm::AtomicRMWInst& update) {
  using Update = llvm::AtomicRMWInst;
  switch (update.getOperation()) {
    case Update::Xchg: return AtomicKind::kExchange;
    case Update::Add: return AtomicKind::kAdd;
    case Update::Sub: return AtomicKind::kSub;
    case Update::And: return AtomicKind::kAnd;
    case Update::Nand: return AtomicKind::kNand;
    case Update::Or: return AtomicKind::kOr;
    case Update::Xor: return AtomicKind::kXor;
    case Update::Max: return AtomicKind::kSMax;
    case Update::Min: return AtomicKind::kSMin;
    case Update::UMax: return AtomicKind::kUMax;
    case Update::UMin: return AtomicKind::kUMin;
    case Update::UIncWrap: return AtomicKind::kIncrement;
    case Update::UDecWrap: return AtomicKind::kDecrement;
    case Update::FAdd: return AtomicKind::kFAdd;
    case Update::FSub: return AtomicKind::kFSub;
    case Update::FMax: return AtomicKind::kFMax;
    case Update::FMin: return AtomicKind::kFMin;
    default:
      throw Unsupported("an atomic " + Update::getOperationName(update.getOperation()).str());
  }
}

/// The float kinds that the executor has are those of fp32 and fp64, and the sums of 16-bit types.
AtomicKind kind_for(AtomicKind kind, Scalar type) {
  if (type.format == Format::kInteger || type.bits > 16 || kind == AtomicKind::kExchange)
    return kind;
  if (kind != AtomicKind::kFAdd) throw Unsupported("a 16-bit floating atomic other than a sum");
  return type.format == Format::kHalf ? AtomicKind::kHalfAdd : AtomicKind::kBFloatAdd;
}

}  // namespace

Scalars lower_atomic(Lowering& lowering, AtomicKind kind, const llvm::Value* pointer,
                     const llvm::Value* value, const llvm::Value* expected, Ordering ordering) {
  if (value->getType()->getScalarSizeInBits() > 64) throw Unsupported("an atomic of over 64 bits");
  Scalars old;
  for (const auto [leaf, scalar] :
       llvm::zip(stored_leaves(lowering, value->getType()), lowering.scalars(value))) {
    Op op{.immediate = static_cast<std::int64_t>(kind_for(kind, leaf.type)),
          .code = Opcode::kAtomic,
          .type = leaf.type.storage(),
          .promises = {.is_atomic = true},
          .size = leaf.type.bytes(),
          .alignment = leaf.type.bytes()};
    // A packed pair is one access, and its first half answers for the alignment of both.
    if (old.empty()) op.alignment = lowering.layout().getTypeStoreSize(value->getType());
    op.ordering = ordering;
    set_pointer(lowering, op, 0, pointer);
    op.in[0] = lowering.builder().displace(op.in[0], leaf.offset);
    op.in[2] = scalar.reg;
    if (expected != nullptr) {
      op.in[3] = lowering.scalar(expected).reg;
      // The usual loop starts from a plain read, which is only a guess that the swap then tests.
      lowering.builder().make_loads_atomic(op.in[0], op.size);
    }
    old.push_back({lowering.builder().effect(std::move(op)), leaf.type});
  }
  note_output(lowering, pointer);
  return old;
}

Scalars lower_memory(Lowering& lowering, const llvm::Instruction& instruction) {
  if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction)) return lower_load(lowering, *load);
  if (const auto* variable = dyn_cast<llvm::AllocaInst>(&instruction)) {
    return {lower_variable(lowering, *variable)};
  }
  if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
    return lower_atomic(lowering, atomic_kind(*update), update->getPointerOperand(),
                        update->getValOperand(), nullptr,
                        ordering_of(*update, update->getOrdering()));
  }
  if (const auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    const llvm::Value* expected = swap->getCompareOperand();
    const Typed old = lower_atomic(lowering, AtomicKind::kCompareSwap, swap->getPointerOperand(),
                                   swap->getNewValOperand(), expected,
                                   ordering_of(*swap, swap->getMergedOrdering()))
                          .front();
    return {old, lowering.arithmetic().integer(Opcode::kEqual, old, lowering.scalar(expected))};
  }
  if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
    lower_store(lowering, *store);
  } else if (const auto* call = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    lower_bulk(lowering, *call);
  } else {
    const auto ordering = llvm::cast<llvm::FenceInst>(instruction).getOrdering();
    lowering.builder().effect(
        {.code = Opcode::kFence, .ordering = ordering_of(instruction, ordering)});
  }
  return {};
}

}  // namespace wavecheck::emulator
