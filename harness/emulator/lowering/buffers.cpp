// The step of the pipeline that turns accesses through a buffer descriptor into plain ones, behind
// the hardware's check of their range.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cstdint>

#include "harness/emulator/lowering/atomic_calls.hpp"
#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

using llvm::Value;

constexpr unsigned kDwordBytes = 4;

llvm::CallInst* descriptor_maker(Value* value) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  const llvm::Function* callee = call == nullptr ? nullptr : call->getCalledFunction();
  return callee != nullptr && true_name(*callee).starts_with("llvm.amdgcn.make.buffer.rsrc")
             ? call
             : nullptr;
}

llvm::Type* dwords(llvm::IRBuilderBase& builder, unsigned count) {
  return llvm::FixedVectorType::get(builder.getInt32Ty(), count);
}

/// Its four words have 48 bits of address, 16 of stride and swizzling, the size, and flags.
struct Descriptor {
  Value* base = nullptr;
  Value* stride = nullptr;
  Value* size = nullptr;
  Value* flags = nullptr;
};

Descriptor unpack_descriptor(llvm::IRBuilderBase& builder, Value* value) {
  if (const llvm::CallInst* made = descriptor_maker(value)) {
    const auto word = [&](unsigned index) {
      return builder.CreateZExtOrTrunc(made->getArgOperand(index), builder.getInt32Ty());
    };
    return {made->getArgOperand(0), word(1), word(2), word(3)};
  }
  if (value->getType()->isPointerTy()) value = builder.CreatePtrToInt(value, builder.getInt128Ty());
  value = builder.CreateBitCast(value, dwords(builder, 4));
  const auto word = [&](std::uint64_t index) { return builder.CreateExtractElement(value, index); };
  Value* address = builder.CreateBitCast(builder.CreateShuffleVector(value, llvm::ArrayRef{0, 1}),
                                         builder.getInt64Ty());
  return {builder.CreateIntToPtr(builder.CreateAnd(address, (std::uint64_t{1} << 48) - 1),
                                 builder.getPtrTy()),
          builder.CreateLShr(word(1), 16), word(2), word(3)};
}

/// For a descriptor that passes through memory or a phi.
void pack_descriptor(llvm::CallInst& made) {
  llvm::IRBuilder<> builder(&made);
  const Descriptor fields = unpack_descriptor(builder, &made);
  const auto placed = [&](Value* field, int shift) {
    return builder.CreateShl(builder.CreateZExt(field, builder.getInt128Ty()), shift);
  };
  Value* bits = builder.CreateOr(
      {placed(builder.CreatePtrToInt(fields.base, builder.getInt64Ty()), 0),
       placed(fields.stride, 48), placed(fields.size, 64), placed(fields.flags, 96)});
  made.replaceAllUsesWith(builder.CreateIntToPtr(bits, made.getType()));
  made.eraseFromParent();
}

/// One call of a raw load, store or atomic. Its arguments are any data, the descriptor, the lane's
/// offset, the wave's offset and the flags of the caches.
class BufferAccess {
 public:
  BufferAccess(llvm::CallInst& call, llvm::StringRef operation, const Profile& profile)
      : call_(call),
        operation_(operation),
        builder_(&call),
        descriptor_(unpack_descriptor(builder_, from_end(4))),
        lane_offset_(from_end(3)),
        data_(call.arg_size() > 4 ? call.getArgOperand(0) : nullptr),
        type_(data_ != nullptr ? data_->getType() : call.getType()),
        bytes_(call.getModule()->getDataLayout().getTypeStoreSize(type_)),
        selects_range_(profile.instructions.selects_buffer_range) {}

  void expand() {
    Value* result =
        call_.getFunction()->hasFnAttribute(kTilesAttribute) ? unless_masked() : within_range();
    if (!call_.use_empty()) call_.replaceAllUsesWith(result);
    call_.eraseFromParent();
  }

 private:
  using Arm = llvm::function_ref<Value*()>;

  Value* within_range() {
    refuse_swizzles();
    limit_ = find_limit();
    const bool is_divisible =
        !operation_.starts_with("atomic.") && bytes_ > kDwordBytes && bytes_ % kDwordBytes == 0;
    return either(
        fits(bytes_), [&] { return access(type_, data_, 0); },
        [&] {
          return is_divisible ? builder_.CreateBitCast(access_dwords(0), type_)
                              : llvm::Constant::getNullValue(type_);
        });
  }

  /// Triton's buffers all have 2 GiB, and a masked lane gets the offset just past that. Any other
  /// offset out of range is a slip, which the hardware would hide.
  Value* unless_masked() {
    namespace match = llvm::PatternMatch;
    Value* masked = builder_.getInt32(0x80000000);
    Value* is_on = nullptr;
    Value* offset = nullptr;
    if (!match::match(from_end(3), match::m_Select(match::m_Value(is_on), match::m_Value(offset),
                                                   match::m_Specific(masked)))) {
      offset = from_end(3);
      is_on = builder_.CreateICmpNE(offset, masked);
    }
    const auto make = [&] {
      lane_offset_ = builder_.CreateSExt(offset, builder_.getInt64Ty());
      Value* result = access(type_, data_, 0);
      // If there is memory before the base, the hardware still takes the offset as unsigned.
      const auto stray = [&] {
        Value* far = builder_.CreateZExt(offset, builder_.getInt64Ty());
        return builder_.CreateLoad(builder_.getInt8Ty(),
                                   builder_.CreatePtrAdd(descriptor_.base, far));
      };
      either(builder_.CreateIsNeg(offset), stray, [&] { return builder_.getInt8(0); });
      return result;
    };
    return either(is_on, make, [&] { return llvm::Constant::getNullValue(type_); });
  }

  [[nodiscard]] Value* from_end(unsigned count) const {
    return call_.getArgOperand(call_.arg_size() - count);
  }
  Value* has_any(Value* word, std::uint32_t bits) {
    return builder_.CreateIsNotNull(builder_.CreateAnd(word, bits));
  }
  Value* less_or_zero(Value* a, Value* b) {
    return builder_.CreateSelect(builder_.CreateICmpUGT(a, b), builder_.CreateSub(a, b),
                                 builder_.getInt32(0));
  }

  Value* either(Value* condition, Arm yes, Arm no) {
    llvm::Instruction* next = &*builder_.GetInsertPoint();
    std::array<llvm::Instruction*, 2> ends = {};
    llvm::SplitBlockAndInsertIfThenElse(condition, next->getIterator(), &ends[0], &ends[1]);
    const auto run = [&](llvm::Instruction* end, Arm arm) {
      move_to(end);
      return arm();
    };
    Value* first = run(ends[0], yes);
    Value* second = run(ends[1], no);
    move_to(next);
    llvm::PHINode* result = builder_.CreatePHI(first->getType(), 2);
    result->addIncoming(first, ends[0]->getParent());
    result->addIncoming(second, ends[1]->getParent());
    return result;
  }

  void move_to(llvm::Instruction* next) {
    builder_.SetInsertPoint(next);
    builder_.SetCurrentDebugLocation(call_.getDebugLoc());
  }

  /// Whether the fourth word is that of a buffer with a format. Any other is bound to nothing.
  Value* is_bound() {
    constexpr std::uint32_t kType = 0xc0000000;
    const std::uint32_t format = selects_range_ ? 0x3f000 : 0x78000;
    return builder_.CreateAnd(has_any(descriptor_.flags, format),
                              builder_.CreateNot(has_any(descriptor_.flags, kType)));
  }

  void refuse_swizzles() {
    constexpr std::uint32_t kAddsLane = 1 << 23;
    Value* swizzles =
        builder_.CreateOr(has_any(descriptor_.stride, selects_range_ ? 0xc000 : 0x8000),
                          has_any(descriptor_.flags, kAddsLane));
    const auto refuse = [&] {
      builder_.CreateCall(call_.getModule()->getOrInsertFunction(
          std::string(kRefusalPrefix) + "an access to a swizzled buffer", builder_.getVoidTy()));
      return builder_.getFalse();
    };
    either(builder_.CreateAnd(swizzles, is_bound()), refuse, [&] { return builder_.getFalse(); });
  }

  /// The bytes that lie in range from the wave's offset on.
  Value* find_limit() {
    Value* none = builder_.getInt32(0);
    Value* limit = less_or_zero(descriptor_.size, from_end(2));
    if (selects_range_) {
      // OOB_SELECT: 0 compares with the stride, 1 and 2 compare no offset, and 3 is the usual
      // check.
      Value* choice = builder_.CreateAnd(builder_.CreateLShr(descriptor_.flags, 28), 3);
      Value* other = builder_.CreateSelect(builder_.CreateIsNull(choice),
                                           builder_.CreateAnd(descriptor_.stride, 0x3fff),
                                           builder_.getInt32(UINT32_MAX));
      other = builder_.CreateSelect(builder_.CreateIsNull(descriptor_.size), none, other);
      limit =
          builder_.CreateSelect(builder_.CreateICmpEQ(choice, builder_.getInt32(3)), limit, other);
    }
    return builder_.CreateSelect(is_bound(), limit, none);
  }

  Value* fits(unsigned bytes) {
    return builder_.CreateICmpULT(from_end(3), less_or_zero(limit_, builder_.getInt32(bytes - 1)));
  }

  /// Of an access that crosses the limit, the dwords below it are made.
  Value* access_dwords(unsigned first) {
    llvm::Type* all = dwords(builder_, bytes_ / kDwordBytes);
    const auto zeros = [&]() -> Value* { return llvm::Constant::getNullValue(all); };
    const unsigned end = (first + 1) * kDwordBytes;
    if (end == bytes_) return zeros();
    const auto make = [&] {
      Value* given = data_ == nullptr
                         ? nullptr
                         : builder_.CreateExtractElement(builder_.CreateBitCast(data_, all), first);
      Value* word = access(builder_.getInt32Ty(), given, end - kDwordBytes);
      return builder_.CreateInsertElement(access_dwords(first + 1), word, first);
    };
    return either(fits(end), make, zeros);
  }

  /// A store gives zeros.
  Value* access(llvm::Type* type, Value* data, unsigned offset) {
    Value* address = descriptor_.base;
    for (Value* part : std::array<Value*, 3>{from_end(2), lane_offset_, builder_.getInt32(offset)})
      address = builder_.CreatePtrAdd(address, builder_.CreateZExt(part, builder_.getInt64Ty()));
    if (operation_.starts_with("atomic.cmpswap")) {
      constexpr auto kRelaxed = llvm::AtomicOrdering::Monotonic;
      return builder_.CreateExtractValue(
          builder_.CreateAtomicCmpXchg(address, call_.getArgOperand(1), data, llvm::MaybeAlign(),
                                       kRelaxed, kRelaxed,
                                       builder_.getContext().getOrInsertSyncScopeID("agent")),
          0);
    }
    if (llvm::StringRef name = operation_; name.consume_front("atomic."))
      return create_atomic(builder_, *atomic_operation(name), address, data);
    // LLVM's mark of a volatile access, and the bits that take one past the nearest cache.
    constexpr std::uint32_t kVolatile = 0x80000011;
    const auto* caches = llvm::dyn_cast<llvm::ConstantInt>(from_end(1));
    const bool is_volatile = caches != nullptr && (caches->getZExtValue() & kVolatile) != 0;
    if (data == nullptr)
      return builder_.CreateAlignedLoad(type, address, llvm::Align(1), is_volatile);
    builder_.CreateAlignedStore(data, address, llvm::Align(1), is_volatile);
    return llvm::Constant::getNullValue(type);
  }

  llvm::CallInst& call_;
  llvm::StringRef operation_;  ///< The end of its name: "load.v4i32", "atomic.fadd.f32".
  llvm::IRBuilder<> builder_;
  Descriptor descriptor_;
  Value* lane_offset_;
  Value* data_;
  llvm::Type* type_;
  unsigned bytes_;
  bool selects_range_;
  Value* limit_ = nullptr;
};

/// The others convert their data, or load into shared memory.
bool moves_plain_data(llvm::StringRef operation) {
  if (operation.consume_front("atomic."))
    return operation.starts_with("cmpswap") || atomic_operation(operation).has_value();
  return (operation.consume_front("load") || operation.consume_front("store")) &&
         !operation.contains("format") && !operation.contains("lds");
}

}  // namespace

void expand_buffer_accesses(llvm::Function& function, const Profile& profile) {
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (call->getCalledFunction() == nullptr) continue;
    llvm::StringRef name = call->getCalledFunction()->getName();
    if ((name.consume_front("llvm.amdgcn.raw.ptr.buffer.") ||
         name.consume_front("llvm.amdgcn.raw.buffer.")) &&
        moves_plain_data(name)) {
      BufferAccess(*call, name, profile).expand();
    }
  }
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (descriptor_maker(call) != nullptr) pack_descriptor(*call);
  }
}

}  // namespace wavecheck::emulator
