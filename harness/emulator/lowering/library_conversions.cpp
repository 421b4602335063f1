// Conversions that pack several results into a register, or take their inputs from a part of one.
#include <array>
#include <string>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

std::optional<Scalars> lower_float8(Arithmetic& a, std::string_view name, const Scalars& in) {
  const std::size_t at = std::min(name.find("fp8"), name.find("bf8"));
  if (at == std::string_view::npos) return std::nullopt;
  const std::string form = std::string(name).replace(at, 3, "*");
  const Float8Family family = a.profile().instructions.float8;
  a.require(family != Float8Family::kNone, "a call of llvm.amdgcn.cvt." + std::string(name));
  const auto type = static_cast<std::int64_t>(float8_type(family, name[at] == 'b'));
  ProgramBuilder& builder = a.builder();
  const Reg saturates = a.constant(kBool, a.mode().saturates ? 1 : 0).reg;
  // The last argument chooses a byte, or a pair of them.
  const std::uint64_t place = immediate_of(a, in.back());
  const auto bytes_of = [&](Typed word) {
    return a.repack({word}, std::array{kInt8, kInt8, kInt8, kInt8});
  };
  const auto widened = [&](std::uint64_t index) {
    const Typed byte = bytes_of(in[0])[index % 4];
    return Typed{builder.pure(Opcode::kFromFloat8, Type::kI32, {byte.reg}, type), kFloat};
  };
  if (form == "f32.*") return Scalars{widened(place)};
  if (form == "pk.f32.*") return Scalars{widened(2 * place), widened((2 * place) + 1)};
  if (form != "pk.*.f32" && form != "sr.*.f32") return std::nullopt;

  Scalars bytes = bytes_of(in[2]);
  if (form == "sr.*.f32") {
    bytes[place % 4].reg =
        builder.pure(Opcode::kToRandomFloat8, Type::kF32, {in[0].reg, saturates, in[1].reg}, type);
  } else {
    for (const int i : {0, 1}) {
      bytes[((2 * place) + i) % 4].reg =
          builder.pure(Opcode::kToFloat8, Type::kF32, {in[i].reg, saturates}, type);
    }
  }
  return a.repack(bytes, std::array{kInt32});
}

/// gfx950's conversions of a pair, with the scale of 1 that a plain cast gives them.
std::optional<Scalars> lower_scaled_float8(Arithmetic& a, std::string_view name,
                                           const PackedCall& call) {
  constexpr std::uint64_t kOne = 0x3f800000;
  const Scalars& in = call.arguments;
  if (in.size() < 3 || a.builder().constant_value(in[in.size() - 2].reg) != kOne)
    return std::nullopt;
  if (name.starts_with("pk.fp8.") || name.starts_with("pk.bf8.")) {
    const Scalars plain = {a.convert(in[2], kFloat), a.convert(in[3], kFloat),
                           a.repack({in[0], in[1]}, std::array{kInt32}).front(), in.back()};
    return a.repack(*lower_float8(a, std::string(name.substr(0, 7)) + "f32", plain),
                    std::array{kInt16, kInt16});
  }
  if (!name.starts_with("pk.") || (!name.ends_with(".fp8") && !name.ends_with(".bf8")))
    return std::nullopt;
  Scalars pair =
      *lower_float8(a, "pk.f32" + std::string(name.substr(name.size() - 4)), {in[0], in.back()});
  for (Typed& each : pair) each = a.convert(each, call.results.front());
  return pair;
}

}  // namespace

std::optional<Scalars> lower_packed_conversion(Arithmetic& arithmetic, const PackedCall& call) {
  constexpr std::string_view kPrefix = "llvm.amdgcn.cvt.";
  if (!call.name.starts_with(kPrefix)) return std::nullopt;
  const std::string_view name = call.name.substr(kPrefix.size());
  const Scalars& in = call.arguments;
  if (name == "pkrtz") {
    return Scalars{arithmetic.to_half(in[0], Rounding::kTowardZero),
                   arithmetic.to_half(in[1], Rounding::kTowardZero)};
  }
  constexpr std::string_view kScaled = "scalef32.";
  if (name.starts_with(kScaled))
    return lower_scaled_float8(arithmetic, name.substr(kScaled.size()), call);
  return name.starts_with("scale") ? std::nullopt : lower_float8(arithmetic, name, in);
}

}  // namespace wavecheck::emulator
