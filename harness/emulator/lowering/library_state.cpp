// Clocks, and the hardware's registers of state.
#include <fmt/format.h>

#include <set>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

/// The operand of S_GETREG_B32 and S_SETREG_B32.
struct StateField {
  explicit StateField(std::uint64_t encoded)
      : id(encoded & 63), offset((encoded >> 6) & 31), size(((encoded >> 11) & 31) + 1) {}

  unsigned id;
  unsigned offset;
  unsigned size;
};

Typed read_clock(Arithmetic& a) {
  return {a.builder().effect({.code = Opcode::kClock, .type = Type::kI64}), kInt64};
}

Typed read_state(Arithmetic& a, StateField field) {
  // HW_ID, XCC_ID, HW_ID1 and HW_ID2. Blocks run one after another, as on the first compute unit.
  static const std::set<unsigned> kPlaces = {4, 20, 23, 24};
  constexpr unsigned kShaderCycles = 29;
  if (kPlaces.contains(field.id)) return a.constant(kInt32, 0);
  if (field.id != kShaderCycles)
    throw Unsupported(fmt::format("a read of hardware register {}", field.id));
  const Typed bits = a.integer(Opcode::kLShr, read_clock(a), field.offset);
  return a.resize(a.resize(bits, {Format::kInteger, field.size}), kInt32);
}

void write_state(Arithmetic& a, StateField field, std::uint64_t value) {
  constexpr unsigned kModeRegister = 1;
  constexpr int kSaturation = 23;
  // The two rounding modes, FP16_OVFL, and the reserved bit above that.
  constexpr std::uint64_t kFollowed = 0xf | (3 << kSaturation);
  const std::uint64_t written = ((std::uint64_t{1} << field.size) - 1) << field.offset;
  if (field.id != kModeRegister || (written & ~kFollowed) != 0) {
    throw Unsupported(
        fmt::format("a write of bits {:#x} of hardware register {}", written, field.id));
  }
  FloatMode& mode = a.mode();
  std::uint64_t bits = static_cast<unsigned>(mode.single) |
                       (static_cast<unsigned>(mode.others) << 2) |
                       (static_cast<unsigned>(mode.saturates) << kSaturation);
  bits = (bits & ~written) | ((value << field.offset) & written);
  mode.single = static_cast<Rounding>(bits & 3);
  mode.others = static_cast<Rounding>((bits >> 2) & 3);
  mode.saturates = ((bits >> kSaturation) & 1) != 0;
}

}  // namespace

std::optional<Scalars> lower_state_call(Arithmetic& arithmetic, const PackedCall& call) {
  static const std::set<std::string_view> kClocks = {
      "llvm.readcyclecounter",     "llvm.readsteadycounter", "llvm.amdgcn.s.memtime",
      "llvm.amdgcn.s.memrealtime", "__ockl_cyclectr_u64",    "__ockl_steadyctr_u64"};
  if (kClocks.contains(call.name)) return Scalars{read_clock(arithmetic)};
  const auto constant = [&](int index) { return immediate_of(arithmetic, call.arguments[index]); };
  if (call.name == "llvm.amdgcn.s.getreg")
    return Scalars{read_state(arithmetic, StateField(constant(0)))};
  if (call.name != "llvm.amdgcn.s.setreg") return std::nullopt;
  write_state(arithmetic, StateField(constant(0)), constant(1));
  return Scalars();
}

}  // namespace wavecheck::emulator
