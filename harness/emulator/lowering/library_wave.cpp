#include <algorithm>
#include <array>
#include <map>

#include "harness/emulator/dim3.hpp"
#include "harness/emulator/lowering/lanes.hpp"
#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

using enum Opcode;

Typed position(Arithmetic& a, Opcode code, int axis = 0) {
  return {a.builder().pure(code, Type::kI32, {}, axis), kInt32};
}

/// OCKL takes the axis as a number, which need not be a constant.
Typed position_on(Arithmetic& a, Opcode code, Typed axis) {
  const Typed beyond = a.constant(kInt32, code == kBlockSize || code == kGridSize ? 1 : 0);
  if (const auto known = a.builder().constant_value(axis.reg)) {
    return a.resize(*known < kAxes ? position(a, code, static_cast<int>(*known)) : beyond, kInt64);
  }
  Typed result = beyond;
  for (int i = 0; i < kAxes; ++i) {
    const Typed chosen = a.integer(kEqual, axis, i);
    result = a.select(chosen, position(a, code, i), result);
  }
  return a.resize(result, kInt64);
}

std::optional<Typed> lower_position(Arithmetic& a, const LibraryCall& call) {
  static const std::map<std::string_view, Opcode> kQueries = {{"__ockl_get_local_id", kThreadId},
                                                              {"__ockl_get_group_id", kBlockId},
                                                              {"__ockl_get_local_size", kBlockSize},
                                                              {"__ockl_get_num_groups", kGridSize}};
  const std::string_view name = call.name;
  const auto query = [&](Opcode code) { return position_on(a, code, call.arguments[0]); };
  if (const auto found = kQueries.find(name); found != kQueries.end()) return query(found->second);
  if (name == "__ockl_get_global_size" || name == "__ockl_get_global_id") {
    const bool is_size = name.ends_with("size");
    const Typed blocks = query(is_size ? kGridSize : kBlockId);
    const Typed threads = a.integer(kMul, blocks, query(kBlockSize));
    return is_size ? threads : a.integer(kAdd, threads, query(kThreadId));
  }
  if (name.starts_with("llvm.amdgcn.workitem.id."))
    return position(a, kThreadId, name.back() - 'x');
  if (name.starts_with("llvm.amdgcn.workgroup.id."))
    return position(a, kBlockId, name.back() - 'x');
  if (name == "__ockl_lane_u32") return position(a, kLaneId);
  if (name == "llvm.amdgcn.wavefrontsize") return a.constant(kInt32, a.profile().wave_size);
  // No launch is a cooperative one.
  if (name == "__ockl_grid_is_valid" || name == "__ockl_multi_grid_is_valid")
    return a.constant(call.result, 0);
  return std::nullopt;
}

Typed ballot(Arithmetic& a, Typed condition) {
  return {a.builder().effect(kBallot, condition.reg), kInt64};
}

Typed active_lanes(Arithmetic& a) {
  return ballot(a, a.constant(kBool, 1));
}

/// How many lanes of `mask` are below the asking one.
Typed count_below(Arithmetic& a, Typed mask) {
  const Typed bit = a.integer(kShl, a.constant(kInt64, 1), a.resize(position(a, kLaneId), kInt64));
  const Typed below = a.integer(kAnd, a.integer(kSub, bit, 1), mask);
  return a.resize({a.builder().pure(kPopCount, Type::kI64, {below.reg}), kInt64}, kInt32);
}

/// V_MBCNT_LO and V_MBCNT_HI, which HIP uses on a full mask to learn the lane's number.
Typed masked_bit_count(Arithmetic& a, bool high, Typed mask, Typed base) {
  constexpr unsigned kHalf = 32;
  if (a.builder().constant_value(mask.reg) != kInt32.mask()) {
    const Typed placed = a.integer(kShl, a.resize(mask, kInt64), high ? kHalf : 0);
    return a.integer(kAdd, count_below(a, placed), base);
  }
  const Typed lane = position(a, kLaneId);
  const Typed low = a.integer(kUMin, lane, kHalf);
  return a.integer(kAdd, high ? a.integer(kSub, lane, low) : low, base);
}

/// OCKL's reductions and scans, whose names end as in "_min_u32". A lane reads only lower ones, so
/// a partial wave is legal.
std::optional<Typed> lower_wave_scan(Arithmetic& a, const LibraryCall& call) {
  struct Operator {
    std::string_view name;
    Opcode code;
    std::uint64_t identity;
  };
  Typed value = call.arguments[0];
  const Scalar type = value.type;
  const bool is_float = type.format != Format::kInteger;
  const std::uint64_t infinity = type.sign() - (std::uint64_t{1} << type.fraction_bits());
  const std::array<Operator, 10> operators = {{{"_add_", is_float ? kFAdd : kAdd, 0},
                                               {"_and_", kAnd, type.mask()},
                                               {"_or_", kOr, 0},
                                               {"_xor_", kXor, 0},
                                               {"_min_u", kUMin, type.mask()},
                                               {"_max_u", kUMax, 0},
                                               {"_min_i", kSMin, type.sign() - 1},
                                               {"_max_i", kSMax, type.sign()},
                                               {"_min_f", kFMin, infinity},
                                               {"_max_f", kFMax, infinity | type.sign()}}};
  const auto* chosen = std::ranges::find_if(operators, [&](const Operator& entry) {
    return call.name.find(entry.name) != std::string_view::npos;
  });
  if (chosen == operators.end()) return std::nullopt;
  const Typed lane = position(a, kLaneId);
  const auto from_below = [&](int distance) {
    return a.select(a.integer(kULess, lane, distance), a.constant(type, chosen->identity),
                    shuffle(a, value, a.integer(kSub, lane, distance)));
  };
  for (int distance = 1; distance < a.profile().wave_size; distance *= 2) {
    const Typed lower = from_below(distance);
    value =
        is_float ? a.floating(chosen->code, lower, value) : a.integer(chosen->code, lower, value);
  }
  if (call.arguments.size() == 2) return a.select(call.arguments[1], value, from_below(1));
  const Reg above = a.builder().pure(kLeadingZeros, Type::kI64, {active_lanes(a).reg});
  return shuffle(a, value, a.integer(kXor, a.resize({above, kInt64}, kInt32), 63));
}

std::optional<Typed> lower_cross_lane(Arithmetic& a, const LibraryCall& call) {
  const std::string_view name = call.name;
  const Scalars& in = call.arguments;
  if (name == "llvm.amdgcn.ballot") return a.resize(ballot(a, in[0]), call.result);
  if (name == "__ockl_wfany_i32" || name == "__ockl_wfall_i32") {
    // Some lane's value is not 0, or no lane's is 0.
    const Opcode test = name == "__ockl_wfany_i32" ? kNotEqual : kEqual;
    return a.resize(a.integer(test, ballot(a, a.integer(test, in[0], 0)), 0), call.result);
  }
  if (name == "__ockl_activelane_u32") return count_below(a, active_lanes(a));
  if (name == "llvm.amdgcn.mbcnt.lo") return masked_bit_count(a, false, in[0], in[1]);
  if (name == "llvm.amdgcn.mbcnt.hi") return masked_bit_count(a, true, in[0], in[1]);
  if (name == "llvm.amdgcn.inverse.ballot") {
    const Typed lane = a.resize(position(a, kLaneId), in[0].type);
    return a.resize(a.integer(kLShr, in[0], lane), kBool);
  }
  if (name == "llvm.amdgcn.readfirstlane") {
    const Reg first = a.builder().pure(kTrailingZeros, Type::kI64, {active_lanes(a).reg});
    return shuffle(a, in[0], a.resize({first, kInt64}, kInt32));
  }
  if (name.starts_with("__ockl_wfred_") || name.starts_with("__ockl_wfscan_"))
    return lower_wave_scan(a, call);
  return std::nullopt;
}

}  // namespace

std::optional<Typed> lower_wave_call(Arithmetic& arithmetic, const LibraryCall& call) {
  if (const auto result = lower_position(arithmetic, call)) return result;
  if (call.name == "llvm.amdgcn.is.shared" || call.name == "llvm.amdgcn.is.private") {
    const Space space = call.name.ends_with("shared") ? Space::kShared : Space::kPrivate;
    const Typed tag = arithmetic.integer(kLShr, call.arguments[0], kLocalSpaceShift);
    return arithmetic.integer(kEqual, tag, static_cast<std::uint64_t>(space));
  }
  return lower_cross_lane(arithmetic, call);
}

}  // namespace wavecheck::emulator
