#include <map>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

using enum Opcode;

/// Counts or reorders the bits of an integer that may be narrower than its register.
Typed whole_word(Arithmetic& a, Opcode code, Typed x) {
  const Scalar word = x.type.wide() ? kInt64 : kInt32;
  const unsigned spare = word.bits - x.type.bits;
  Typed result = {a.builder().pure(code, word.storage(), {x.reg}), word};
  if (spare == 0) return result;
  if (code == kLeadingZeros) result = a.integer(kSub, result, spare);
  if (code == kTrailingZeros) result = a.integer(kUMin, result, x.type.bits);
  if (code == kBitReverse || code == kByteSwap) result = a.integer(kLShr, result, spare);
  return {result.reg, x.type};
}

Typed funnel_shift(Arithmetic& a, bool left, Typed high, Typed low, Typed count) {
  const Typed shift = a.integer(kURem, count, high.type.bits);
  const Typed rest = a.integer(kSub, a.constant(high.type, high.type.bits), shift);
  const Typed upper = a.integer(kShl, high, left ? shift : rest);
  const Typed lower = a.integer(kLShr, low, left ? rest : shift);
  const Typed joined = a.integer(kOr, upper, lower);
  return a.select(a.integer(kEqual, shift, 0), left ? high : low, joined);
}

Typed multiply_24(Arithmetic& a, Typed x, Typed y, bool is_signed) {
  constexpr Scalar kInt24 = {Format::kInteger, 24};
  const Typed left = a.resize(a.resize(x, kInt24), kInt32, is_signed);
  return a.integer(kMul, left, a.resize(a.resize(y, kInt24), kInt32, is_signed));
}

/// V_BFE: only the low bits of the offset and the width count.
Typed bit_field(Arithmetic& a, const Scalars& in, bool is_signed) {
  const Scalar type = in[0].type;
  const Typed offset = a.integer(kAnd, a.resize(in[1], type), type.bits - 1);
  const Typed width = a.integer(kAnd, a.resize(in[2], type), type.bits - 1);
  const Typed limit = a.integer(kShl, a.constant(type, 1), width);
  const Typed field = a.integer(kAnd, a.integer(is_signed ? kAShr : kLShr, in[0], offset),
                                a.integer(kSub, limit, 1));
  if (!is_signed) return field;
  const Typed sign = a.integer(kLShr, limit, 1);
  return a.integer(kSub, a.integer(kXor, field, sign), sign);
}

Typed saturating(Arithmetic& a, Opcode code, Typed x, Typed y) {
  const Typed result = a.integer(code, x, y);
  // The sign changed although the operands pulled the same way.
  const Typed pull = a.integer(kXor, x, code == kAdd ? a.invert(y) : y);
  const Typed lost = a.integer(kSLess, a.integer(kAnd, pull, a.integer(kXor, x, result)), 0);
  const Typed limit = a.integer(kXor, a.integer(kAShr, x, x.type.bits - 1), x.type.sign() - 1);
  return a.select(lost, limit, result);
}

std::optional<Typed> lower_composite(Arithmetic& a, std::string_view name, const Scalars& in) {
  if (name == "llvm.abs")
    return a.integer(kSMax, in[0], a.integer(kSub, a.constant(in[0].type, 0), in[0]));
  if (name == "llvm.fshl") return funnel_shift(a, true, in[0], in[1], in[2]);
  if (name == "llvm.fshr") return funnel_shift(a, false, in[0], in[1], in[2]);
  if (name == "llvm.usub.sat") return a.integer(kSub, a.integer(kUMax, in[0], in[1]), in[1]);
  if (name == "llvm.uadd.sat")
    return a.integer(kAdd, a.integer(kUMin, in[0], a.invert(in[1])), in[1]);
  if (name == "llvm.sadd.sat") return saturating(a, kAdd, in[0], in[1]);
  if (name == "llvm.ssub.sat") return saturating(a, kSub, in[0], in[1]);
  if (name == "llvm.amdgcn.ubfe") return bit_field(a, in, false);
  if (name == "llvm.amdgcn.sbfe") return bit_field(a, in, true);
  if (name == "__ockl_mul24_i32") return multiply_24(a, in[0], in[1], true);
  if (name == "__ockl_mul24_u32") return multiply_24(a, in[0], in[1], false);
  if (name == "__ockl_sadd_u32") {
    const Typed greater = a.integer(kUMax, in[0], in[1]);
    return a.integer(kAdd, a.integer(kSub, greater, a.integer(kUMin, in[0], in[1])), in[2]);
  }
  if (name == "llvm.amdgcn.alignbyte") {
    return funnel_shift(a, false, in[0], in[1], a.integer(kShl, in[2], 3));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Typed> lower_bit_call(Arithmetic& arithmetic, const LibraryCall& call) {
  static const std::map<std::string_view, Opcode> kUnary = {
      {"llvm.ctpop", kPopCount},         {"llvm.ctlz", kLeadingZeros},
      {"llvm.cttz", kTrailingZeros},     {"llvm.bitreverse", kBitReverse},
      {"llvm.bswap", kByteSwap},         {"__ockl_clz_u8", kLeadingZeros},
      {"__ockl_clz_u16", kLeadingZeros}, {"__ockl_clz_u32", kLeadingZeros},
      {"__ockl_clz_u64", kLeadingZeros}};
  static const std::map<std::string_view, Opcode> kBinary = {{"llvm.umin", kUMin},
                                                             {"llvm.umax", kUMax},
                                                             {"llvm.smin", kSMin},
                                                             {"llvm.smax", kSMax},
                                                             {"llvm.ptrmask", kAnd},
                                                             {"__ockl_mul_hi_u32", kUMulHigh},
                                                             {"__ockl_mul_hi_u64", kUMulHigh},
                                                             {"__ockl_mul_hi_i32", kSMulHigh},
                                                             {"__ockl_mul_hi_i64", kSMulHigh}};
  const Scalars& in = call.arguments;
  if (const auto found = kUnary.find(call.name); found != kUnary.end()) {
    return arithmetic.resize(whole_word(arithmetic, found->second, in[0]), call.result);
  }
  if (const auto found = kBinary.find(call.name); found != kBinary.end()) {
    return arithmetic.integer(found->second, in[0], arithmetic.resize(in[1], in[0].type, true));
  }
  return lower_composite(arithmetic, call.name, in);
}

}  // namespace wavecheck::emulator
