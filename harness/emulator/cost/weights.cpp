// What a GPU would issue for each basic block of a program, found from the code alone.
#include <algorithm>
#include <map>
#include <utility>

#include "harness/emulator/cost/cost_model.hpp"

namespace wavecheck::emulator {
namespace {

// The rough lengths of what AMD's compiler emits where the hardware has no one instruction.
constexpr std::uint32_t kQuarterRate = 4;
constexpr std::uint32_t kFloatDivision = 10;
constexpr std::uint32_t kMathFunction = 20;
constexpr std::uint32_t kIntegerDivision = 24;
/// A division by a constant becomes a multiplication and shifts.
constexpr std::uint32_t kConstantDivision = 4;
/// One load or store moves at most this much for a lane.
constexpr std::uint32_t kWidestAccess = 16;
/// What a plain instruction takes of a SIMD on CDNA: 64 lanes, 16 at a time. On RDNA it takes one.
constexpr std::uint32_t kCyclesPerInstruction = 4;

std::uint32_t instructions(const Op& op, bool by_constant) {
  using enum CostClass;
  const std::uint32_t words = is_wide(op.type) ? 2 : 1;
  switch (op.row().cost) {
    // These name a register, or a half of one, or fold into the instruction that uses them.
    case kFree: return 0;
    case kOne: return 1;
    case kTwo: return 2;
    case kWords: break;
    case kSquare: return words * words;
    case kDivision: return words * (by_constant ? kConstantDivision : kIntegerDivision);
    case kRatio: return words * kFloatDivision;
    case kRoot: return words * kQuarterRate;
    case kLibrary: return words * kMathFunction;
    case kCycles: {
      const MatrixInstruction& matrix = MatrixOperands(op).instruction;
      return matrix.cycles / (matrix.is_wmma() ? 1 : kCyclesPerInstruction);
    }
    case kBytes: return (op.size + kWidestAccess - 1) / kWidestAccess;
  }
  return words;
}

bool differs_by_lane(const Op& op) {
  // One private address means other memory in each lane.
  const bool is_private =
      op.code == Opcode::kConstant &&
      op.immediate >> kLocalSpaceShift == static_cast<std::int64_t>(Space::kPrivate);
  const OpcodeRow& row = op.row();
  return is_private || row.effect == Effect::kByLane || row.effect == Effect::kUpdates ||
         row.result == ResultBits::kTile;
}

/// The scalar unit has no floating point, and does not store.
bool suits_scalar_unit(const Op& op) {
  return op.row().effect == Effect::kReads ||
         (op.row().is_pure() && (op.type == Type::kI32 || op.type == Type::kI64));
}

struct Value {
  bool varying = false;
  bool constant = false;
  std::uint32_t depth = 0;  ///< Of the last read that it waits for.

  void include(const Value& input) {
    varying |= input.varying;
    depth = std::max(depth, input.depth);
  }
};

/// Passes through the blocks in order, in which a register holds one value at a time.
class Weigher {
 public:
  explicit Weigher(const Program& program) : program_(program), values_(program.register_count) {}

  std::vector<BlockWeight> run() {
    // What is the same for a whole launch is taken to be free.
    BlockWeight prologue;
    for (const Op& op : program_.prologue) add(op, prologue);

    std::vector<BlockWeight> weights;
    while (std::exchange(unsettled_, false)) {
      weights.clear();
      floor_ = deepest_ = 0;
      for (std::uint32_t index = 0; index < program_.blocks.size(); ++index) {
        weights.push_back(weigh_block(index));
      }
    }
    return weights;
  }

 private:
  BlockWeight weigh_block(std::uint32_t index) {
    const BasicBlock& block = program_.blocks[index];
    for (const auto& [reg, value] : phis_[index]) values_[reg] = value;
    BlockWeight weight;
    for (const Op& op : block.ops) add(op, weight);
    if (block.ends_in_barrier) {
      ++weight.scalar;
      floor_ = deepest_;
    }
    bool divergent = false;
    for (const Exit& exit : block.exits) {
      if (exit.condition != kNoReg) {
        ++weight.scalar;
        divergent |= values_[exit.condition].varying;
        floor_ = std::max(floor_, values_[exit.condition].depth);
      }
      carry(exit, exit.target <= index, divergent);
    }
    return weight;
  }

  void carry(const Exit& exit, bool backward, bool divergent) {
    for (const Carry& carried : exit.carries) {
      Value& phi = phis_[exit.target][carried.to];
      const Value from = values_[carried.from];
      if (!backward) {
        phi.include({.varying = from.varying || divergent, .depth = from.depth});
      } else if (from.varying && !phi.varying) {
        phi.varying = unsettled_ = true;
      }
    }
  }

  void add(const Op& op, BlockWeight& weight) {
    Value value{.varying = differs_by_lane(op), .constant = op.code == Opcode::kConstant};
    for (const Reg reg : op.in) {
      if (reg != kNoReg) value.include(values_[reg]);
    }
    for (const Part& part : parts_read(op)) value.include(values_[part.reg]);
    const bool by_constant = op.in[1] != kNoReg && values_[op.in[1]].constant;
    (!value.varying && suits_scalar_unit(op) ? weight.scalar : weight.vector) +=
        instructions(op, by_constant);

    if (op.row().reads_memory()) value.depth = std::max(value.depth, floor_) + 1;
    weight.depths.push_back(op.row().reads_memory() ? value.depth : 0);
    deepest_ = std::max(deepest_, value.depth);
    if (op.row().writes_memory()) floor_ = std::max(floor_, value.depth);

    if (op.row().result == ResultBits::kMask) value.varying = false;
    if (op.result != kNoReg) values_[op.result] = value;
    for (const Part& part : parts_written(op)) values_[part.reg] = value;
  }

  const Program& program_;
  std::vector<Value> values_;
  std::map<std::uint32_t, std::map<Reg, Value>> phis_;  ///< By basic block.
  /// A wave issues in order, so no read starts before what an earlier store or branch waited for.
  std::uint32_t floor_ = 0;
  std::uint32_t deepest_ = 0;
  bool unsettled_ = true;  ///< A loop's variable has turned out to vary, so another pass is due.
};

}  // namespace

std::vector<BlockWeight> weigh(const Program& program) {
  return Weigher(program).run();
}

}  // namespace wavecheck::emulator
