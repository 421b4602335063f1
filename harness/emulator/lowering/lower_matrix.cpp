// The intrinsics of matrix.hpp, and their modifiers.
#include <fmt/format.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <string>

#include "harness/emulator/lowering/lanes.hpp"
#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"
#include "harness/emulator/matrix.hpp"

namespace wavecheck::emulator {
namespace {

/// The parts of a factor, whose scalars may each hold several elements.
void add_factor(Arithmetic& a, Op& op, ElementType type, const Scalars& factor) {
  const unsigned bits = bits_of(type);
  for (const Typed& scalar : factor) {
    const Scalars words =
        scalar.type == kInt64 ? a.repack({scalar}, std::array{kInt32, kInt32}) : Scalars{scalar};
    for (const Typed& word : words) {
      for (unsigned at = 0; at < word.type.bits; at += bits) op.parts.push_back({word.reg, at});
    }
  }
}

Scalars multiply_add(Arithmetic& a, const MatrixInstruction& instruction, const Scalars& left,
                     const Scalars& right, const Scalars& addend) {
  Op op{.immediate = &instruction - kMatrixInstructions.data(),
        .code = Opcode::kMatrix,
        .type = addend.front().type.wide() ? Type::kF64 : Type::kF32};
  add_factor(a, op, instruction.factors.first, left);
  add_factor(a, op, instruction.factors.second, right);
  if (std::ssize(op.parts) != 2 * instruction.factor_items() ||
      std::ssize(addend) != instruction.sum_items()) {
    a.require(false, "this form of llvm.amdgcn." + std::string(instruction.intrinsic));
  }
  for (const Typed& item : addend) op.parts.push_back({.reg = item.reg});
  Scalars result = addend;
  for (Typed& item : result) {
    item.reg = a.builder().variable();
    op.parts.push_back({.reg = item.reg});
  }
  a.builder().effect(std::move(op));
  ++a.builder().block().matrix_ops;
  return result;
}

/// The lane whose B a lane uses, by the pattern `blgp`.
int lane_of_group(unsigned pattern, int lane) {
  if (pattern == 3) return (lane + 16) % 64;
  const int size = pattern < 3 ? 32 : 16;
  return (static_cast<int>(pattern < 3 ? pattern - 1 : pattern - 4) * size) + (lane % size);
}

/// D = mfma(A, B, C, cbsz, abid, blgp).
Scalars lower_mfma(Arithmetic& a, const MatrixInstruction& instruction, std::vector<Scalars> in) {
  const auto modifier = [&](int index, const char* name, unsigned values) {
    const std::uint64_t value = immediate_of(a, in[index].front());
    if (value < values) return static_cast<int>(value);
    throw Unsupported("a call of llvm.amdgcn." + std::string(instruction.intrinsic) + " whose " +
                      name + " is " + std::to_string(value));
  };
  const auto move = [&](Scalars& factor, const auto& source) {
    for (Typed& item : factor) item = shuffle(a, item, by_lane(a, kInt32, source));
  };
  // Each group of 2^cbsz blocks uses the A of its block `abid`.
  const int group = 1 << modifier(3, "cbsz", std::bit_width<unsigned>(instruction.blocks));
  const int chosen = modifier(4, "abid", group);
  if (group > 1) {
    const int size = instruction.size;
    move(in[0],
         [&](int lane) { return (lane & -(group * size)) + (chosen * size) + (lane % size); });
  }

  const ElementType type = instruction.factors.first;
  const bool is_double = type == ElementType::kDouble;
  const bool has_patterns =
      instruction.core == MatrixCore::kCdna2
          ? !is_double
          : is_double || type == ElementType::kFloat || instruction.blocks > 1;
  const int pattern = modifier(5, "blgp", has_patterns ? 8 : 1);
  if (is_double) {
    // Its three bits negate A, B and C.
    for (const int operand : {0, 1, 2}) {
      if (((pattern >> operand) & 1) == 0) continue;
      for (Typed& item : in[operand]) item = a.integer(Opcode::kXor, item, kDouble.sign());
    }
  } else if (pattern != 0) {
    move(in[1], [&](int lane) { return lane_of_group(pattern, lane); });
  }
  return multiply_add(a, instruction, in[0], in[1], in[2]);
}

/// D = wmma(is A signed, A, is B signed, B, C, clamp).
Scalars lower_integer_wmma(Arithmetic& a, const MatrixInstruction& any,
                           const std::vector<Scalars>& in) {
  const auto type = [&](int flag) {
    return integer_type(bits_of(any.factors.first), immediate_of(a, in[flag].front()) != 0);
  };
  const ElementTypes factors = {type(0), type(2)};
  const auto instruction = std::ranges::find_if(kMatrixInstructions, [&](const auto& row) {
    return row.intrinsic == any.intrinsic && row.core == any.core &&
           row.factors.encoded() == factors.encoded();
  });
  if (immediate_of(a, in[5].front()) == 0)
    return multiply_add(a, *instruction, in[1], in[3], in[4]);
  Scalars sums =
      multiply_add(a, *instruction, in[1], in[3], Scalars(in[4].size(), a.constant(kInt32, 0)));
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = lower_bit_call(a, {"llvm.sadd.sat", {sums[i], in[4][i]}, kInt32}).value();
  return sums;
}

/// D = wmma(A, B, C, opsel), with 16-bit sums. RDNA 3 has each in the half of a register that
/// `opsel` chooses, and only the tied form promises to keep the other halves.
Scalars lower_narrow_wmma(Arithmetic& a, const MatrixInstruction& instruction,
                          const std::vector<Scalars>& in, bool is_tied) {
  const Scalar type = instruction.factors.first == ElementType::kHalf ? kFloat16 : kBFloat16;
  const std::size_t step = instruction.core == MatrixCore::kRdna3 ? 2 : 1;
  const std::size_t first = immediate_of(a, in[3].front()) % step;
  Scalars result = in[2];
  Scalars addend;
  for (std::size_t i = first; i < result.size(); i += step)
    addend.push_back(a.convert({result[i].reg, type}, kFloat));
  const Scalars sums = multiply_add(a, instruction, in[0], in[1], addend);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (i % step == first) {
      result[i].reg = a.convert(sums[i / step], type).reg;
    } else if (!is_tied) {
      result[i].reg = a.builder().pure(Opcode::kUnwritten, Type::kI32, {}, 0xffff);
    }
  }
  return result;
}

/// D = mfma.scale(A, B, C, A's format, B's format, opsel, A's scale, opsel, B's scale). If both
/// scales are the constant 0, LLVM takes the instruction that has none. For 8-bit floats that is
/// four of the shallower ones, since A and B order their depth alike.
Scalars lower_scaled_mfma(Lowering& lowering, const llvm::CallInst& call, std::string_view name) {
  Arithmetic& a = lowering.arithmetic();
  const std::string what = "a call of " + std::string(name);
  a.require(a.profile().matrix_core == MatrixCore::kCdna4, what);
  const auto is_zero = [&](int index) {
    return llvm::PatternMatch::match(call.getArgOperand(index), llvm::PatternMatch::m_Zero());
  };
  if (!is_zero(6) || !is_zero(8)) throw Unsupported(what + " with scales");
  const auto format = [&](int index) {
    const std::uint64_t code = immediate_of(a, lowering.scalar(call.getArgOperand(index)));
    if (code > 1) throw Unsupported(what + " on fp6 or fp4");
    return code == 0 ? "fp8" : "bf8";
  };
  Scalars sums = lowering.scalars(call.getArgOperand(2));
  const std::string shallower = fmt::format(
      "mfma.f32.{}.{}.{}", sums.size() == 16 ? "32x32x16" : "16x16x32", format(3), format(4));
  const auto instruction = std::ranges::find_if(kMatrixInstructions, [&](const auto& row) {
    return row.intrinsic == shallower && row.core == MatrixCore::kCdna4;
  });
  const Scalars left = lowering.scalars(call.getArgOperand(0));
  const Scalars right = lowering.scalars(call.getArgOperand(1));
  for (std::size_t at = 0; at < left.size(); at += 2) {
    sums = multiply_add(a, *instruction, {left[at], left[at + 1]}, {right.at(at), right.at(at + 1)},
                        sums);
  }
  return sums;
}

}  // namespace

std::optional<Scalars> lower_matrix_call(Lowering& lowering, const llvm::CallInst& call,
                                         std::string_view name) {
  if (name.starts_with("llvm.amdgcn.mfma.scale.f32."))
    return lower_scaled_mfma(lowering, call, name);
  llvm::StringRef intrinsic = name;
  const bool is_tied = intrinsic.consume_back(".tied");
  if (!intrinsic.consume_front("llvm.amdgcn.") ||
      std::ranges::count(kMatrixInstructions, std::string_view(intrinsic),
                         &MatrixInstruction::intrinsic) == 0) {
    return std::nullopt;
  }
  Arithmetic& a = lowering.arithmetic();
  const auto instruction = std::ranges::find_if(kMatrixInstructions, [&](const auto& row) {
    return row.intrinsic == std::string_view(intrinsic) && row.core == a.profile().matrix_core;
  });
  a.require(instruction != kMatrixInstructions.end(), "a call of " + std::string(name));
  std::vector<Scalars> in;
  for (const llvm::Value* argument : call.args()) in.push_back(lowering.scalars(argument));
  if (!instruction->is_wmma()) return lower_mfma(a, *instruction, std::move(in));
  if (is_integer(instruction->factors.first)) return lower_integer_wmma(a, *instruction, in);
  if (in[2].front().type.bits == 16) return lower_narrow_wmma(a, *instruction, in, is_tied);
  return multiply_add(a, *instruction, in[0], in[1], in[2]);
}

}  // namespace wavecheck::emulator
