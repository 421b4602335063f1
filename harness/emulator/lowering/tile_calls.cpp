// The step of the pipeline that turns the newer intrinsics in Triton's code into plain operations.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "harness/emulator/lowering/pipeline.hpp"

namespace wavecheck::emulator {
namespace {

class TileCall {
 public:
  TileCall(llvm::CallInst& call, const Profile& profile)
      : call_(call), builder_(&call), wave_size_(profile.wave_size) {}

  void expand(llvm::StringRef name) {
    if (name == "llvm.amdgcn.wave.id") {
      call_.replaceAllUsesWith(builder_.CreateUDiv(thread(), builder_.getInt32(wave_size_)));
    } else if (name.starts_with("llvm.amdgcn.ds.read.tr16.b64")) {
      call_.replaceAllUsesWith(read_transposed(16));
    } else if (name.starts_with("llvm.amdgcn.ds.read.tr8.b64")) {
      call_.replaceAllUsesWith(read_transposed(8));
    } else if (name.ends_with(".lds") && (name.starts_with("llvm.amdgcn.raw.ptr.buffer.load") ||
                                          name.starts_with("llvm.amdgcn.global.load"))) {
      load_into_shared(name.contains("buffer"));
    } else if (name == "llvm.amdgcn.wait.asyncmark") {
      builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_s_waitcnt, {}, {builder_.getInt32(0)});
    } else if (name != "llvm.amdgcn.asyncmark") {
      return;
    }
    call_.eraseFromParent();
  }

 private:
  llvm::Value* thread() {
    return builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_workitem_id_x, {}, {});
  }
  llvm::Value* lane() { return builder_.CreateAnd(thread(), wave_size_ - 1); }

  /// Sixteen lanes read the rows of a matrix of 16 columns, and each is given a column.
  llvm::Value* read_transposed(unsigned bits) {
    const unsigned rows = 64 / bits;  // And the elements that a lane reads.
    llvm::Type* element = builder_.getIntNTy(bits);
    llvm::Value* words =
        builder_.CreateAlignedLoad(llvm::FixedVectorType::get(builder_.getInt32Ty(), 2),
                                   call_.getArgOperand(0), llvm::Align(8));
    llvm::Value* column = builder_.CreateAnd(lane(), 15);
    llvm::Value* first = builder_.CreateAdd(builder_.CreateAnd(lane(), ~15U),
                                            builder_.CreateUDiv(column, builder_.getInt32(rows)));
    llvm::Value* shift =
        builder_.CreateMul(builder_.CreateAnd(column, rows - 1), builder_.getInt32(bits));
    llvm::Value* in_second = builder_.CreateICmpUGE(shift, builder_.getInt32(32));
    llvm::Value* result = llvm::Constant::getNullValue(llvm::FixedVectorType::get(element, rows));
    for (unsigned row = 0; row < rows; ++row) {
      llvm::Value* source =
          builder_.CreateShl(builder_.CreateAdd(first, builder_.getInt32(row * 16 / rows)), 2);
      const auto fetch = [&](std::uint64_t word) {
        return builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_bpermute, {},
                                        {source, builder_.CreateExtractElement(words, word)});
      };
      llvm::Value* low = fetch(0);
      llvm::Value* word = builder_.CreateSelect(in_second, fetch(1), low);
      word = builder_.CreateLShr(word, builder_.CreateAnd(shift, 31));
      result = builder_.CreateInsertElement(result, builder_.CreateTrunc(word, element), row);
    }
    return builder_.CreateBitCast(result, call_.getType());
  }

  /// The arguments are the source, the wave's place in shared memory and a lane's bytes; for a
  /// buffer its two offsets; then an offset for both sides. The copy is complete at once.
  void load_into_shared(bool from_buffer) {
    namespace match = llvm::PatternMatch;
    llvm::Value* place = call_.getArgOperand(1);
    // Triton switches a wave off by giving it a place beyond the memory.
    const auto nowhere = match::m_IntToPtr(match::m_ConstantInt());
    if (match::match(place, nowhere)) return;
    llvm::Value* is_on = nullptr;
    llvm::Value* chosen = nullptr;
    if (match::match(place,
                     match::m_Select(match::m_Value(is_on), match::m_Value(chosen), nowhere))) {
      place = chosen;
      builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(is_on, call_.getIterator(), false));
      builder_.SetCurrentDebugLocation(call_.getDebugLoc());
    }
    const auto bytes = llvm::cast<llvm::ConstantInt>(call_.getArgOperand(2))->getZExtValue();
    llvm::Type* type = bytes < 4 ? static_cast<llvm::Type*>(builder_.getIntNTy(8 * bytes))
                                 : llvm::FixedVectorType::get(builder_.getInt32Ty(), bytes / 4);
    llvm::Value* source = call_.getArgOperand(0);
    llvm::Value* offset = call_.getArgOperand(from_buffer ? 5 : 3);
    llvm::Value* data = nullptr;
    if (from_buffer) {
      data = builder_.CreateIntrinsic(
          type, llvm::Intrinsic::amdgcn_raw_ptr_buffer_load,
          {source, call_.getArgOperand(3), builder_.CreateAdd(call_.getArgOperand(4), offset),
           builder_.getInt32(0)});
    } else {
      data =
          builder_.CreateAlignedLoad(type, builder_.CreatePtrAdd(source, offset), llvm::Align(1));
    }
    // A short element fills a word, and three words take the room of four.
    if (bytes < 4) data = builder_.CreateZExt(data, builder_.getInt32Ty());
    llvm::Value* step = builder_.CreateMul(lane(), builder_.getInt32(bytes <= 4 ? 4 : 16));
    builder_.CreateAlignedStore(
        data, builder_.CreatePtrAdd(place, builder_.CreateAdd(step, offset)), llvm::Align(1));
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  unsigned wave_size_;
};

}  // namespace

void expand_tile_calls(llvm::Function& function, const Profile& profile) {
  for (llvm::CallInst* call : all_of_kind<llvm::CallInst>(function)) {
    if (const llvm::Function* callee = call->getCalledFunction())
      TileCall(*call, profile).expand(true_name(*callee));
  }
}

}  // namespace wavecheck::emulator
