// Dot products of the elements of two registers, added to a third.
#include <array>
#include <bit>
#include <map>
#include <string>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

std::optional<ElementTypes> dot_types(std::string_view name) {
  using Element = ElementType;
  static const std::map<std::string_view, ElementType> kOfOneType = {
      {"fdot2", Element::kHalf},
      {"fdot2.f16.f16", Element::kHalf},
      {"fdot2.f32.bf16", Element::kBFloat},
      {"fdot2c.f32.bf16", Element::kBFloat},
      {"fdot2.bf16.bf16", Element::kBFloat},
      {"sdot2", Element::kInt16},
      {"udot2", Element::kUnsigned16},
      {"sdot4", Element::kInt8},
      {"udot4", Element::kUnsigned8},
      {"sdot8", Element::kInt4},
      {"udot8", Element::kUnsigned4}};
  if (const auto found = kOfOneType.find(name); found != kOfOneType.end())
    return ElementTypes{found->second, found->second};
  if (!name.starts_with("dot4.f32.")) return std::nullopt;
  return ElementTypes{float8_type(Float8Family::kOcp, name.starts_with("dot4.f32.bf8")),
                      float8_type(Float8Family::kOcp, name.ends_with("bf8"))};
}

/// `in` has the elements of both factors, the addend, and perhaps whether to clamp.
Typed dot_product(Arithmetic& a, ElementTypes types, Scalars in) {
  const Typed clamps = in.back().type == kBool ? in.back() : a.constant(kBool, 0);
  if (in.back().type == kBool) in.pop_back();
  const Typed addend = in.back();
  const Scalars factors = a.repack(in, std::array{kInt32, kInt32});
  const auto dot = [&](Opcode code, Typed sum) {
    return Typed{a.builder().pure(code, Type::kI32, {factors[0].reg, factors[1].reg, sum.reg},
                                  types.encoded()),
                 sum.type};
  };
  const auto either = [&](Typed clamped, Typed plain) {
    const auto known = a.builder().constant_value(clamps.reg);
    return !known ? a.select(clamps, clamped, plain) : *known != 0 ? clamped : plain;
  };
  if (is_integer(types.first))
    return either(dot(Opcode::kSaturatingDot, addend), dot(Opcode::kDot, addend));
  // Older intrinsics spell bf16 as i16.
  const Scalar sum_type = addend.type == kInt16 ? kBFloat16 : addend.type;
  const Typed sum = dot(Opcode::kFloatDot, a.convert({addend.reg, sum_type}, kFloat));
  const Typed one = a.constant(kFloat, std::bit_cast<std::uint32_t>(1.0F));
  const Typed clamped = a.floating(Opcode::kFMedian, std::array{sum, a.constant(kFloat, 0), one});
  return {a.convert(either(clamped, sum), sum_type).reg, addend.type};
}

}  // namespace

std::optional<Scalars> lower_dot_call(Arithmetic& arithmetic, const PackedCall& call) {
  const bool is_intrinsic = call.name.starts_with("llvm.amdgcn.");
  if (!is_intrinsic && !call.name.starts_with("__ockl_")) return std::nullopt;
  const std::string_view name = call.name.substr(is_intrinsic ? 12 : 7);
  const Scalars& in = call.arguments;
  if (name == "sudot4" || name == "sudot8") {
    // Each factor follows a flag that says whether it is signed.
    const auto type = [&](Typed flag) {
      return integer_type(name == "sudot4" ? 8 : 4, immediate_of(arithmetic, flag) != 0);
    };
    return Scalars{
        dot_product(arithmetic, {type(in[0]), type(in[2])}, {in[1], in[3], in[4], in[5]})};
  }
  const auto types = dot_types(name);
  return types ? std::optional(Scalars{dot_product(arithmetic, *types, in)}) : std::nullopt;
}

}  // namespace wavecheck::emulator
