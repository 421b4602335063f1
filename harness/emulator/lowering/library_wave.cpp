#include <array>
#include <map>

#include "harness/emulator/dim3.hpp"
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
  if (name == "llvm.amdgcn.wavefrontsize") return a.constant(kInt32, call.wave_size);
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

Typed shuffle(Arithmetic& a, Typed value, Typed lane) {
  const auto word = [&](Typed part) {
    return Typed{a.builder().effect(kShuffle, part.reg, lane.reg), part.type};
  };
  if (!value.type.wide()) return word(value);
  const Scalars halves = a.repack({{value.reg, kInt64}}, std::array{kInt32, kInt32});
  return a.repack({word(halves[0]), word(halves[1])}, std::array{value.type}).front();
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
  if (name == "llvm.amdgcn.ds.bpermute") return shuffle(a, in[1], a.integer(kLShr, in[0], 2));
  if (name == "llvm.amdgcn.readlane") return shuffle(a, in[0], in[1]);
  if (name == "llvm.amdgcn.readfirstlane") {
    const Reg first = a.builder().pure(kTrailingZeros, Type::kI64, {active_lanes(a).reg});
    return shuffle(a, in[0], a.resize({first, kInt64}, kInt32));
  }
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
