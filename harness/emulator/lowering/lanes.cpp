#include "harness/emulator/lowering/lanes.hpp"

#include <fmt/format.h>

#include <bit>
#include <string>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

constexpr int kRowLanes = 16;
constexpr int kNoSource = -1;

int quad_source(unsigned selectors, int lane) {
  return (lane & ~3) | static_cast<int>((selectors >> (2 * (lane & 3))) & 3);
}

int dpp_source(const Arithmetic& a, unsigned control, int lane) {
  const InstructionSet& set = a.profile().instructions;
  const int row = lane & -kRowLanes;
  const int place = lane - row;
  const auto count = static_cast<int>(control % kRowLanes);
  const auto name = [&] { return fmt::format("the DPP control {:#x}", control); };
  if (control <= 0xff) return quad_source(control, lane);
  if (control == 0x140) return lane ^ 15;
  if (control == 0x141) return lane ^ 7;
  switch (control - count) {
    case 0x100: return place + count < kRowLanes ? lane + count : kNoSource;
    case 0x110: return place >= count ? lane - count : kNoSource;
    case 0x120: return row + ((place + kRowLanes - count) % kRowLanes);
    case 0x150: return row + count;
    case 0x160: a.require(set.has_permlanes, name()); return lane ^ count;
    default: a.require(set.has_wave_dpp, name());
  }
  const int last = a.profile().wave_size - 1;
  switch (control) {
    case 0x130: return lane < last ? lane + 1 : kNoSource;
    case 0x134: return (lane + 1) & last;
    case 0x138: return lane > 0 ? lane - 1 : kNoSource;
    case 0x13c: return (lane + last) & last;
    case 0x142: return row > 0 ? row - 1 : kNoSource;
    case 0x143: return lane > 31 ? 31 : kNoSource;
    default: throw Unsupported(name());
  }
}

bool is_enabled(const Dpp& dpp, int lane) {
  return ((dpp.row_mask >> (lane / kRowLanes)) & (dpp.bank_mask >> (lane / 4 % 4)) & 1) != 0;
}

/// DS_SWIZZLE_B32, which stays within each 32 lanes.
int swizzle_source(unsigned pattern, int lane) {
  const auto field = [&](int number) { return static_cast<int>(pattern >> (5 * number)) & 31; };
  const int mask = field(0);
  int place = ((lane & mask) | field(1)) ^ field(2);
  if (pattern >= 0xe000) {
    int reversed = 0;
    for (int bit = 0; bit < 5; ++bit) reversed |= ((lane >> bit) & 1) << (4 - bit);
    place = (reversed >> std::popcount(pattern & 31)) | (lane & mask);
  } else if (pattern >= 0xc000) {
    const int turn = (field(2) & 1) != 0 ? -field(1) : field(1);
    place = (lane & mask) | ((lane + turn) & ~mask);
  } else if (pattern >= 0x8000) {
    place = quad_source(pattern, lane);
  }
  return (lane & 32) | (place & 31);
}

Typed is_active(Arithmetic& a, Typed lane) {
  return {a.builder().effect(Opcode::kIsActive, lane.reg), kBool};
}

Typed lane_number(Arithmetic& a) {
  return {a.builder().pure(Opcode::kLaneId, Type::kI32, {}), kInt32};
}

/// Where the guide promises 0 for an inactive source, code may lean on that.
Typed shuffle_or_zero(Arithmetic& a, Typed value, Typed lane) {
  const Typed moved = shuffle(a, value, lane);
  return a.select(is_active(a, lane), moved, a.constant(value.type, 0));
}

/// `in` has the source and then the four constants. Without `old`, a lane that writes nothing holds
/// whatever was in the register that the compiler chose.
Typed move_dpp(Arithmetic& a, std::span<const Typed> in, std::optional<Typed> old) {
  const auto field = [&](int index) { return static_cast<unsigned>(immediate_of(a, in[index])); };
  const Dpp dpp = {field(1), field(2), field(3), field(4) != 0};
  auto [value, writes] = read_dpp(a, dpp, in[0]);
  if (old && !a.builder().operand_of(old->reg, Opcode::kUndefined))
    return a.select(writes, value, *old);
  // The shuffle itself marks what comes from an inactive lane, and a report then names that lane.
  if (!dpp.bound_control) {
    writes = by_lane(a, kBool, [&](int lane) {
      return is_enabled(dpp, lane) && dpp_source(a, dpp.control, lane) != kNoSource;
    });
  }
  const Reg garbage = a.builder().pure(Opcode::kUnwritten, value.type.storage(), {},
                                       static_cast<std::int64_t>(value.type.mask()));
  return a.select(writes, value, {garbage, value.type});
}

/// V_PERMLANE16_B32 and V_PERMLANEX16_B32. `in` has the old value, the source, a selector for each
/// lane or two words of them for a row, whether to fetch from inactive lanes, and `bound_ctrl`.
Typed permute_rows(Arithmetic& a, const Scalars& in, bool across, bool is_variable) {
  Typed selector = in[2];
  if (!is_variable) {
    const Typed word =
        a.select(by_lane(a, kBool, [](int lane) { return (lane & 8) != 0; }), in[3], in[2]);
    selector =
        a.integer(Opcode::kLShr, word, by_lane(a, kInt32, [](int lane) { return 4 * (lane & 7); }));
  }
  const Typed row =
      by_lane(a, kInt32, [&](int lane) { return (lane & -kRowLanes) ^ (across ? kRowLanes : 0); });
  const Typed source = a.integer(Opcode::kOr, row, a.integer(Opcode::kAnd, selector, 15));
  const Typed moved = shuffle(a, in[1], source);
  if (immediate_of(a, in[in.size() - 2]) != 0) return moved;
  const Typed otherwise = immediate_of(a, in.back()) != 0 ? a.constant(moved.type, 0) : in[0];
  return a.select(is_active(a, source), moved, otherwise);
}

std::optional<Typed> lower_permlane(Arithmetic& a, std::string_view name, const Scalars& in) {
  const bool across = name.starts_with("permlanex16");
  const bool is_variable = name == "permlane16.var" || name == "permlanex16.var";
  if (name != "permlane16" && name != "permlanex16" && !is_variable && name != "permlane64" &&
      name != "mov.dpp8") {
    return std::nullopt;
  }
  a.require(a.profile().instructions.has_permlanes, "a call of llvm.amdgcn." + std::string(name));
  // It swaps the halves of a wave of 64, and HIP has only waves of 32 where it exists.
  if (name == "permlane64") return in[0];
  if (name != "mov.dpp8") return permute_rows(a, in, across, is_variable);
  const std::uint64_t selectors = immediate_of(a, in[1]);
  return shuffle_or_zero(a, in[0], by_lane(a, kInt32, [&](int lane) {
                           return (lane & ~7) | ((selectors >> (3 * (lane & 7))) & 7);
                         }));
}

}  // namespace

Typed shuffle(Arithmetic& a, Typed value, Typed lane) {
  const auto word = [&](Typed part) {
    return Typed{a.builder().effect(Opcode::kShuffle, part.reg, lane.reg), part.type};
  };
  if (!value.type.wide()) return word(value);
  const Scalars halves = a.repack({{value.reg, kInt64}}, std::array{kInt32, kInt32});
  return a.repack({word(halves[0]), word(halves[1])}, std::array{value.type}).front();
}

DppOperand read_dpp(Arithmetic& a, const Dpp& dpp, Typed value) {
  const Typed source = by_lane(a, kInt32, [&](int lane) {
    return is_enabled(dpp, lane) ? dpp_source(a, dpp.control, lane) : kNoSource;
  });
  if (!dpp.bound_control) return {shuffle(a, value, source), is_active(a, source)};
  return {shuffle_or_zero(a, value, source),
          by_lane(a, kBool, [&](int lane) { return is_enabled(dpp, lane); })};
}

std::optional<Typed> lower_lane_call(Arithmetic& arithmetic, const LibraryCall& call) {
  Arithmetic& a = arithmetic;
  const Scalars& in = call.arguments;
  if (call.name.starts_with("__ockl_wfbcast_")) return shuffle(a, in[0], in[1]);
  constexpr std::string_view kPrefix = "llvm.amdgcn.";
  if (!call.name.starts_with(kPrefix)) return std::nullopt;
  const std::string_view name = call.name.substr(kPrefix.size());
  if (name == "update.dpp") return move_dpp(a, std::span(in).subspan(1), in[0]);
  if (name == "mov.dpp") return move_dpp(a, in, std::nullopt);
  // The instruction ignores the execution mask, but the compiler need not have computed the value
  // in a lane that is inactive here.
  if (name == "readlane") return shuffle(a, in[0], in[1]);
  if (name == "writelane") {
    const Typed lane = a.integer(Opcode::kAnd, in[1], a.profile().wave_size - 1);
    return a.select(a.integer(Opcode::kEqual, lane_number(a), lane), in[0], in[2]);
  }
  if (name == "ds.bpermute") return shuffle(a, in[1], a.integer(Opcode::kLShr, in[0], 2));
  if (name == "ds.permute") {
    const Typed receiver = a.integer(Opcode::kLShr, in[0], 2);
    return shuffle_or_zero(a, in[1], {a.builder().effect(Opcode::kSender, receiver.reg), kInt32});
  }
  if (name == "ds.swizzle") {
    const auto pattern = static_cast<std::uint16_t>(immediate_of(a, in[1]));
    return shuffle(a, in[0],
                   by_lane(a, kInt32, [&](int lane) { return swizzle_source(pattern, lane); }));
  }
  return lower_permlane(a, name, in);
}

std::optional<Scalars> lower_lane_swap(Arithmetic& arithmetic, const PackedCall& call) {
  const bool of_rows = call.name == "llvm.amdgcn.permlane16.swap";
  if (!of_rows && call.name != "llvm.amdgcn.permlane32.swap") return std::nullopt;
  Arithmetic& a = arithmetic;
  a.require(a.profile().instructions.has_lane_swaps, "a call of " + std::string(call.name));
  // The odd rows or halves of the first change places with the even ones of the second.
  const int size = of_rows ? kRowLanes : 2 * kRowLanes;
  const Typed is_odd = by_lane(a, kBool, [&](int lane) { return (lane & size) != 0; });
  const Typed partner = by_lane(a, kInt32, [&](int lane) { return lane ^ size; });
  const Scalars& in = call.arguments;
  const Typed received = shuffle(a, a.select(is_odd, in[0], in[1]), partner);
  return Scalars{a.select(is_odd, received, in[0]), a.select(is_odd, in[1], received)};
}

}  // namespace wavecheck::emulator
