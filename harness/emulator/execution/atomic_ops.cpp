#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "harness/emulator/execution/access.hpp"
#include "harness/emulator/execution/small_floats.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

/// What memory holds after the update. Only the low `bits` of each value count.
template <typename U>
U updated(AtomicKind kind, U old, U value, U expected, unsigned bits) {
  using Float = std::conditional_t<sizeof(U) == sizeof(float), float, double>;
  const auto as_float = [](U x) { return std::bit_cast<Float>(x); };
  const auto as_bits = [](Float x) { return std::bit_cast<U>(x); };
  const auto low = [](U x) { return static_cast<std::uint32_t>(x); };
  // Flipping the sign bit turns the signed order into the unsigned one.
  const U sign = U{1} << (bits - 1);
  switch (kind) {
    case AtomicKind::kExchange: return value;
    case AtomicKind::kCompareSwap: return old == expected ? value : old;
    case AtomicKind::kAdd: return old + value;
    case AtomicKind::kSub: return old - value;
    case AtomicKind::kAnd: return old & value;
    case AtomicKind::kNand: return ~(old & value);
    case AtomicKind::kOr: return old | value;
    case AtomicKind::kXor: return old ^ value;
    case AtomicKind::kSMin: return std::min<U>(old ^ sign, value ^ sign) ^ sign;
    case AtomicKind::kSMax: return std::max<U>(old ^ sign, value ^ sign) ^ sign;
    case AtomicKind::kUMin: return std::min(old, value);
    case AtomicKind::kUMax: return std::max(old, value);
    case AtomicKind::kIncrement: return old >= value ? 0 : old + 1;
    case AtomicKind::kDecrement: return old == 0 || old > value ? value : old - 1;
    case AtomicKind::kFAdd: return as_bits(as_float(old) + as_float(value));
    case AtomicKind::kFSub: return as_bits(as_float(old) - as_float(value));
    case AtomicKind::kFMin: return as_bits(std::fmin(as_float(old), as_float(value)));
    case AtomicKind::kFMax: return as_bits(std::fmax(as_float(old), as_float(value)));
    case AtomicKind::kHalfAdd:
      return float_to_half(half_to_float(low(old)) + half_to_float(low(value)));
    case AtomicKind::kBFloatAdd:
      return float_to_bfloat(bfloat_to_float(low(old)) + bfloat_to_float(low(value)));
  }
  return old;
}

/// Lanes take their turns in ascending order.
template <typename U>
void atomic(Wave& wave, const Op& op) {
  const auto kind = static_cast<AtomicKind>(op.immediate);
  const Register& values = wave[op.in[2]];
  const Register& expected = kind == AtomicKind::kCompareSwap ? wave[op.in[3]] : values;
  auto* out = wave[op.result].write<U>();
  MemoryAccess whole = access_through(wave, op, 0, AccessKind::kReadWrite);
  perform_access(wave, op, whole, [&](const MemoryAccess& access, HostView view) {
    for_each_lane(access.lanes, [&](int lane) {
      std::byte* target = view.at(access.address(lane), lane);
      U old = 0;
      std::memcpy(&old, target, op.size);
      const U next = updated(kind, old, values.get<U>(lane), expected.get<U>(lane), op.size * 8);
      std::memcpy(target, &next, op.size);
      out[lane] = old;
    });
  });
}

}  // namespace

Handler atomic_ops(const Op& op) {
  if (op.code != Opcode::kAtomic) return nullptr;
  return is_wide(op.type) ? atomic<std::uint64_t> : atomic<std::uint32_t>;
}

}  // namespace wavecheck::emulator
