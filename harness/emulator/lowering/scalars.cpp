#include "harness/emulator/lowering/scalars.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

namespace wavecheck::emulator {
namespace {

Type float_type(Scalar type) {
  return type.wide() ? Type::kF64 : Type::kF32;
}

bool can_round(Opcode code) {
  return code == Opcode::kFAdd || code == Opcode::kFSub || code == Opcode::kFMul ||
         code == Opcode::kFDiv || code == Opcode::kFma || code == Opcode::kSqrt;
}

}  // namespace

void Arithmetic::require(bool has, std::string_view what) const {
  if (has) return;
  throw Unsupported(std::string(what) + ", which " + std::string(profile_.name) + " does not have");
}

Typed Arithmetic::constant(Scalar type, std::uint64_t bits) {
  return {builder_.constant(type.storage(), bits & type.mask()), type};
}

Typed Arithmetic::undefined(Scalar type) {
  const auto ones = static_cast<std::int64_t>(type.mask());
  return {builder_.pure(Opcode::kUndefined, type.storage(), {}, ones), type};
}

Typed Arithmetic::select(Typed condition, Typed a, Typed b) {
  return {builder_.pure(Opcode::kSelect, a.type.storage(), {condition.reg, a.reg, b.reg}), a.type};
}

Reg Arithmetic::sign_filled(Typed a) {
  const Type storage = a.type.storage();
  if (a.type.bits == a.type.storage_bits()) return a.reg;
  const Reg spare = builder_.constant(storage, a.type.storage_bits() - a.type.bits);
  return builder_.pure(Opcode::kAShr, storage,
                       {builder_.pure(Opcode::kShl, storage, {a.reg, spare}), spare});
}

Typed Arithmetic::trimmed(Reg reg, Scalar type) {
  if (type.bits == type.storage_bits()) return {reg, type};
  return {builder_.pure(Opcode::kAnd, type.storage(), {reg, constant(type, type.mask()).reg}),
          type};
}

Typed Arithmetic::integer(Opcode code, Typed a, Typed b, Promises promises) {
  const OpcodeRow& row = row_of(code);
  const bool is_signed = row.signs == Signs::kSigned;
  const Reg left = is_signed ? sign_filled(a) : a.reg;
  const Reg right = is_signed ? sign_filled(b) : b.reg;
  if (a.type.bits != a.type.storage_bits()) promises = {};
  const Reg result = builder_.pure(code, a.type.storage(), {left, right}, 0, promises);
  if (row.result == ResultBits::kBit) return {result, kBool};
  return row.signs == Signs::kLogic ? Typed{result, a.type} : trimmed(result, a.type);
}

Typed Arithmetic::floating(Opcode code, std::span<const Typed> inputs) {
  const Scalar type = inputs.front().type;
  const Rounding rounding = type == kFloat || type == kBFloat16 ? mode_.single : mode_.others;
  const bool is_directed = rounding != Rounding::kNearestEven && can_round(code);
  // A float has over twice the precision of the 16-bit formats, so rounding twice is harmless. A
  // fused multiply-add needs more still, unless both roundings go one way.
  Scalar working = type;
  if (type.bits == 16) working = code == Opcode::kFma && !is_directed ? kDouble : kFloat;
  std::array<Reg, 3> in = {kNoReg, kNoReg, kNoReg};
  std::ranges::transform(inputs, in.begin(), [&](Typed a) {
    const Typed widened = to_float(a, working);
    return type == kFloat16 ? widened.reg : in_mode(widened).reg;
  });
  std::int64_t immediate = 0;
  if (is_directed) {
    std::ranges::replace(in, kNoReg, Reg{in[0]});
    immediate = static_cast<int>(std::exchange(code, Opcode::kDirected)) |
                (static_cast<int>(rounding) << 8);
  }
  const Reg result = builder_.pure(code, float_type(working), {in[0], in[1], in[2]}, immediate);
  if (row_of(code).result == ResultBits::kBit) return {result, kBool};
  return to_float(in_mode({result, working}), type);
}

Typed Arithmetic::flushed(Typed a) {
  if (builder_.operand_of(a.reg, Opcode::kFlush)) return a;
  return {builder_.pure(Opcode::kFlush, Type::kF32, {a.reg}), kFloat};
}

Typed Arithmetic::is_class(Typed a, unsigned classes) {
  const std::uint64_t sign = a.type.sign();
  const std::uint64_t normal = std::uint64_t{1} << a.type.fraction_bits();
  const std::uint64_t infinity = sign - normal;
  const std::uint64_t quiet = infinity + (normal / 2);
  // The magnitudes of each class, and its bits in the mask when negative and when positive.
  struct Class {
    std::uint64_t begin;
    std::uint64_t end;
    unsigned negative;
    unsigned positive;
  };
  const std::array<Class, 6> table = {{{0, 1, 0x20, 0x40},
                                       {1, normal, 0x10, 0x80},
                                       {normal, infinity, 0x08, 0x100},
                                       {infinity, infinity + 1, 0x04, 0x200},
                                       {infinity + 1, quiet, 0x01, 0x01},
                                       {quiet, sign, 0x02, 0x02}}};
  Typed result = constant(kBool, 0);
  const auto include = [&](Typed bits, std::uint64_t begin, std::uint64_t end) {
    const Typed inside = integer(Opcode::kULess, integer(Opcode::kSub, bits, begin), end - begin);
    result = integer(Opcode::kOr, inside, result);
  };
  for (const Class& entry : table) {
    const bool negative = (classes & entry.negative) != 0;
    const bool positive = (classes & entry.positive) != 0;
    if (negative && positive) {
      include(integer(Opcode::kAnd, a, sign - 1), entry.begin, entry.end);
    } else if (negative || positive) {
      include(a, entry.begin + (negative ? sign : 0), entry.end + (negative ? sign : 0));
    }
  }
  return result;
}

Typed Arithmetic::resize(Typed a, Scalar to, bool is_signed) {
  const bool fills = is_signed && to.bits > a.type.bits;
  Reg reg = fills ? sign_filled(a) : a.reg;
  if (to.wide() && !a.type.wide()) {
    reg = builder_.pure(fills ? Opcode::kSignExtend : Opcode::kZeroExtend, Type::kI32, {reg});
  } else if (!to.wide() && a.type.wide()) {
    reg = builder_.pure(Opcode::kTruncate, Type::kI64, {reg});
  }
  return fills || to.bits < a.type.bits ? trimmed(reg, to) : Typed{reg, to};
}

Typed Arithmetic::to_float(Typed a, Scalar to) {
  if (a.type == to) return a;
  Reg single = a.reg;
  if (a.type.format == Format::kHalf) {
    single = builder_.pure(Opcode::kHalfToFloat, Type::kI32, {a.reg});
  } else if (a.type.format == Format::kBFloat) {
    single = integer(Opcode::kShl, {a.reg, kInt32}, 16).reg;
  } else if (a.type.format == Format::kDouble) {
    const Opcode code = to == kFloat ? Opcode::kDoubleToFloat : Opcode::kDoubleToOddFloat;
    single = in_mode({builder_.pure(code, Type::kF64, {a.reg}), kFloat}).reg;
  }
  if (to == kFloat) return {single, to};
  if (to == kFloat16) return to_half({single, kFloat}, mode_.others);
  if (to == kDouble) single = in_mode({single, kFloat}).reg;
  const Opcode code = to == kDouble ? Opcode::kFloatToDouble : Opcode::kFloatToBFloat;
  return {builder_.pure(code, Type::kF32, {single}), to};
}

Typed Arithmetic::to_half(Typed a, Rounding rounding) {
  if (mode_.saturates) {
    constexpr unsigned kFiniteClasses = 0x1f8;
    const auto greatest = std::bit_cast<std::uint32_t>(65504.0F);
    const Typed clamped = floating(
        Opcode::kFMedian,
        std::array{a, constant(kFloat, greatest), constant(kFloat, greatest | kFloat.sign())});
    a = select(is_class(a, kFiniteClasses), clamped, a);
  }
  const Opcode code =
      rounding == Rounding::kNearestEven ? Opcode::kFloatToHalf : Opcode::kDirectedToHalf;
  return {builder_.pure(code, Type::kF32, {a.reg}, static_cast<int>(rounding)), kFloat16};
}

Typed Arithmetic::convert(Typed a, Scalar to, bool is_signed) {
  const bool from_integer = a.type.format == Format::kInteger;
  const bool gives_integer = to.format == Format::kInteger;
  if (from_integer && gives_integer) return resize(a, to, is_signed);
  if (from_integer) {
    const Opcode single = is_signed ? Opcode::kSignedToFloat : Opcode::kUnsignedToFloat;
    const Opcode twice = is_signed ? Opcode::kSignedToDouble : Opcode::kUnsignedToDouble;
    const Reg reg = builder_.pure(to == kFloat ? single : twice, a.type.storage(),
                                  {is_signed ? sign_filled(a) : a.reg});
    return to_float({reg, to == kFloat ? kFloat : kDouble}, to);
  }
  return gives_integer ? to_integer(a, to, is_signed) : to_float(a, to);
}

/// Out of range, which C++ leaves undefined, it gives what the compiler's choice of instructions
/// does.
Typed Arithmetic::to_integer(Typed a, Scalar to, bool is_signed) {
  is_signed |= to.bits < 16;
  const bool is_half = a.type == kFloat16;
  const Scalar word = to.wide() && !is_half ? kInt64 : kInt32;
  const Typed source = a.type.wide() ? a : to_float(a, kFloat);
  const Opcode narrow = is_signed ? Opcode::kToSigned32 : Opcode::kToUnsigned32;
  const Opcode wide = is_signed ? Opcode::kToSigned64 : Opcode::kToUnsigned64;
  Typed result = {builder_.pure(word.wide() ? wide : narrow, float_type(source.type), {source.reg}),
                  word};
  if (is_half && to.bits <= 16) {
    result = is_signed ? integer(Opcode::kSMax, integer(Opcode::kSMin, result, 0x7fff), 0xffff8000)
                       : integer(Opcode::kUMin, result, 0xffff);
  }
  return resize(result, to, is_signed);
}

Scalars Arithmetic::repack(const Scalars& from, std::span<const Scalar> to) {
  Scalars result;
  auto source = from.begin();
  unsigned consumed = 0;
  for (const Scalar type : to) {
    Typed packed;
    for (unsigned filled = 0; filled < type.bits;) {
      const unsigned count = std::min(type.bits - filled, source->type.bits - consumed);
      Typed piece = resize(integer(Opcode::kLShr, *source, consumed), type);
      if (filled != 0) piece = integer(Opcode::kOr, packed, integer(Opcode::kShl, piece, filled));
      packed = piece;
      filled += count;
      consumed += count;
      if (consumed == source->type.bits) {
        ++source;
        consumed = 0;
      }
    }
    result.push_back(packed);
  }
  return result;
}

}  // namespace wavecheck::emulator
