#include "harness/emulator/checkers/unset/registers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <span>
#include <stdexcept>

#include "harness/emulator/execution/lanewise.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint64_t;

/// The bits that a result can have. Code relies on the others being zero when it packs values.
uint64_t result_bits(const Op& op) {
  using enum ResultBits;
  switch (op.row().result) {
    case kBit: return 1;
    case kBits8: return low_bytes(1);
    case kBits16: return low_bytes(2);
    case kBits32: return low_bytes(4);
    case kBits64:
    case kMask: return low_bytes(8);
    case kTyped: return low_bytes(is_wide(op.type) ? 8 : 4);
    case kNone:
    case kParts:
    case kTile: break;
  }
  return 0;
}

/// One lane's input.
struct Operand {
  uint64_t value = 0;
  uint64_t unset = 0;

  [[nodiscard]] constexpr uint64_t least() const { return value & ~unset; }
  [[nodiscard]] constexpr uint64_t greatest() const { return value | unset; }
};

Operand operand(const Wave& wave, const Op& op, int input, UnsetRegisters shadows, int lane) {
  const Reg reg = op.in[input];
  if (reg == kNoReg) return {};
  return {wave[reg].bits(lane, is_wide(op.type)), shadows[reg].bits(lane)};
}

/// Unset bits spoil a product from the lowest that they can reach upwards.
constexpr uint64_t product_bits(Operand a, Operand b) {
  if (a.unset == 0 || b.greatest() == 0) return 0;
  return (~uint64_t{0} << std::countr_zero(a.unset)) << std::countr_zero(b.greatest());
}

constexpr bool order_is_open(Operand a, Operand b, bool or_equal) {
  const auto holds = [&](uint64_t x, uint64_t y) { return or_equal ? x <= y : x < y; };
  return holds(a.least(), b.greatest()) != holds(a.greatest(), b.least());
}

constexpr bool equality_is_open(Operand a, Operand b) {
  if (((a.value ^ b.value) & ~(a.unset | b.unset)) != 0) return false;
  // A loop of compare-and-swaps on half of a word compares the other half with itself.
  return a.unset != b.unset || a.value != b.value;
}

/// The bytes that V_PERM_B32 picks. The signs and constants that it can also give count as set.
constexpr uint64_t permuted_bytes(uint64_t pair, uint64_t selectors) {
  uint64_t result = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const uint64_t selector = (selectors >> shift) & 0xff;
    if (selector < 8) result |= ((pair >> (selector * 8)) & 0xff) << shift;
  }
  return result;
}

/// For a result that can be partly set, or set in spite of an input. It may give bits beyond the
/// result's.
constexpr uint64_t unset_bits(Opcode code, int width, Operand a, Operand b, Operand c) {
  using enum Opcode;
  if (row_of(code).unset == UnsetRule::kMerges) return a.unset | b.unset;
  constexpr uint64_t kAll = ~uint64_t{0};
  const uint64_t sign = uint64_t{1} << (width - 1);
  const uint64_t sign_filled = (a.unset & sign) != 0 ? a.unset | -sign : a.unset;
  const auto count = static_cast<int>(b.value % width);
  switch (code) {
    case kAnd: return (a.unset & b.greatest()) | (b.unset & a.greatest());
    case kOr: return (a.unset & ~b.least()) | (b.unset & ~a.least());
    case kMul: return product_bits(a, b) | product_bits(b, a);
    case kShl: return b.unset != 0 ? kAll : a.unset << count;
    case kLShr: return b.unset != 0 ? kAll : a.unset >> count;
    case kAShr: return b.unset != 0 ? kAll : static_cast<std::int64_t>(sign_filled) >> count;
    case kSignExtend: return sign_filled;
    case kByteSwap: return __builtin_bswap64(a.unset) >> (64 - width);
    case kBytePermute:
      return c.unset != 0 ? kAll : permuted_bytes((a.unset << 32) | b.unset, c.value);
    case kEqual:
    case kNotEqual: return equality_is_open(a, b) ? 1 : 0;
    case kSLess:
    case kSLessEqual:
      a.value ^= sign;
      b.value ^= sign;
      return order_is_open(a, b, code == kSLessEqual) ? 1 : 0;
    case kULess:
    case kULessEqual: return order_is_open(a, b, code == kULessEqual) ? 1 : 0;
    default: throw std::logic_error("an opcode whose rule is kExact has no formula");
  }
}

// Reaching that `throw` here stops the compiler.
static_assert(std::ranges::all_of(kOpcodes, [](const OpcodeRow& row) {
  return row.unset != UnsetRule::kExact || unset_bits(row.code, 32, {}, {}, {}) == 0;
}));

void propagate_select(const Wave& wave, const Op& op, UnsetRegisters shadows) {
  UnsetLanes& result = shadows[op.result];
  const UnsetLanes& condition = shadows[op.in[0]];
  const LaneMask decided = wave.active & ~condition.lanes();
  const LaneMask first = true_lanes(wave[op.in[0]], wave.width);
  result.add(decided & first, shadows[op.in[1]]);
  result.add(decided & ~first, shadows[op.in[2]]);
  for_each_lane(wave.active & ~decided, [&](int lane) {
    const Operand a = operand(wave, op, 1, shadows, lane);
    const Operand b = operand(wave, op, 2, shadows, lane);
    result.add(lane, (a.value ^ b.value) | a.unset | b.unset, condition.origin(lane));
  });
}

/// What spoils the row of A or the column of B that starts in each lane.
using Causes = std::array<std::optional<Origin>, kMaxLanes>;

Causes find_causes(const Wave& wave, const MatrixInstruction& instruction,
                   std::span<const Part> items, UnsetRegisters shadows, Origin inactive) {
  const uint64_t element = ~uint64_t{0} >> (64 - bits_of(instruction.factors.first));
  const int starts = instruction.factor_offset(instruction.blocks - 1, 1) + instruction.size;
  Causes causes;
  for (int k = 0; k < instruction.depth; ++k) {
    const auto [item, first] = instruction.factor_place(k);
    const UnsetLanes& value = shadows[items[item].reg];
    for (int start = 0; start < starts; ++start) {
      const int lane = first + start;
      if (causes[start]) continue;
      if ((wave.active & lane_bit(lane)) == 0) {
        inactive.place = lane;
        causes[start] = inactive;
      } else if (((value.bits(lane) >> items[item].offset) & element) != 0) {
        causes[start] = value.origin(lane);
      }
    }
  }
  return causes;
}

}  // namespace

void UnsetLanes::merge(LaneMask lanes, const UnsetLanes& from, uint64_t bits) {
  if (bits == 0 || (lanes_ != 0 && common_ != bits)) {
    for_each_lane(
        lanes, [&](int lane) { add(lane, bits != 0 ? bits : from.bits(lane), from.origin(lane)); });
    return;
  }
  // Unset lanes are as a rule a tail, so the new ones seldom have old ones among them.
  const int begin = first_lane(lanes);
  const int count = last_lane(lanes) + 1 - begin;
  if ((lanes_ & (first_lanes(count) << begin)) == 0) {
    std::copy_n(&from.origins_[begin], count, &origins_[begin]);
  } else {
    for_each_lane(lanes, [&](int lane) { origins_[lane] = from.origins_[lane]; });
  }
  lanes_ |= lanes;
  common_ = bits;
}

void propagate_unset(const Wave& wave, const Op& op, UnsetRegisters shadows) {
  UnsetLanes& result = shadows[op.result];
  const UnsetLanes& first = shadows[op.in[0]];
  const UnsetLanes& second = shadows[op.in[1]];
  const UnsetLanes& third = shadows[op.in[2]];
  const LaneMask active = wave.active;
  using enum UnsetRule;
  switch (op.row().unset) {
    case kKeeps: result.add(active, first); break;
    case kChooses: propagate_select(wave, op, shadows); break;
    case kGathers: {
      const LaneMask voters = active & first.lanes();
      const Origin origin = first.origin(first_lane(voters));
      for_each_lane(active, [&](int lane) { result.add(lane, voters, origin); });
      break;
    }
    case kMerges:
    case kExact: {
      const uint64_t whole = result_bits(op);
      const int width = is_wide(op.type) ? 64 : 32;
      for_each_lane(active & (first.lanes() | second.lanes() | third.lanes()), [&](int lane) {
        const auto input = [&](int index) { return operand(wave, op, index, shadows, lane); };
        const Operand a = input(0);
        const Operand b = input(1);
        const UnsetLanes& later = b.unset != 0 ? second : third;
        result.add(lane, unset_bits(op.code, width, a, b, input(2)) & whole,
                   (a.unset != 0 ? first : later).origin(lane));
      });
      break;
    }
    case kSpoils: {
      const uint64_t whole = result_bits(op);
      // The input with the most unset lanes goes first, because that one is copied whole.
      const auto count = [&](const UnsetLanes* input) {
        return std::popcount(input->lanes() & active);
      };
      result.add(active, *std::ranges::max({&first, &second, &third}, {}, count), whole);
      for (const UnsetLanes* input : {&first, &second, &third}) {
        result.add(active & ~result.lanes(), *input, whole);
      }
      break;
    }
    case kInert:
    case kStarts:
    case kCrosses:
    case kProduct:
    case kNeeded:
    case kTraffic: throw std::logic_error("this rule is not one of registers alone");
  }
}

void propagate_product(const Wave& wave, const Op& op, UnsetRegisters shadows, Origins& origins) {
  const MatrixOperands matrix(op);
  for (const Part& item : matrix.d) shadows[item.reg].set();
  const LaneMask absent = ~wave.active & first_lanes(wave.width);
  LaneMask doubtful = absent;
  for (const Part& item : parts_read(op)) doubtful |= shadows[item.reg].lanes();
  if (doubtful == 0) return;

  const MatrixInstruction& instruction = matrix.instruction;
  const Origin inactive = absent != 0 ? origins.of(wave, op) : Origin();
  const Causes rows = find_causes(wave, instruction, matrix.a, shadows, inactive);
  const Causes columns = find_causes(wave, instruction, matrix.b, shadows, inactive);
  const uint64_t whole = low_bytes(is_wide(op.type) ? 8 : 4);
  for (int row = 0; row < instruction.blocks * instruction.size; ++row) {
    const int block = row / instruction.size;
    const int i = row % instruction.size;
    const int offset = instruction.factor_offset(block, i);
    const auto [item, first] = instruction.sum_place(block, i);
    for (int j = 0; j < instruction.size; ++j) {
      const int lane = first + j;
      if ((wave.active & lane_bit(lane)) == 0) continue;
      std::optional<Origin> cause = rows[offset + i] ? rows[offset + i] : columns[offset + j];
      const UnsetLanes& addend = shadows[matrix.c[item].reg];
      if (addend.bits(lane) != 0) cause = addend.origin(lane);
      if (cause) shadows[matrix.d[item].reg].add(lane, whole, *cause);
    }
  }
}

}  // namespace wavecheck::emulator
