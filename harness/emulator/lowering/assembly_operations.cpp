// What each mnemonic computes. Most are an operation and a type, as "v_max3_f32" is.
#include <map>
#include <set>
#include <string>

#include "harness/emulator/lowering/assembly.hpp"
#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

using enum Opcode;

/// The end of a mnemonic.
struct OperandType {
  Scalar scalar;
  bool is_signed = false;
};

std::optional<OperandType> operand_type(llvm::StringRef name) {
  static const std::map<llvm::StringRef, Scalar> kFloats = {
      {"f16", kFloat16}, {"bf16", kBFloat16}, {"f32", kFloat}, {"f64", kDouble}};
  if (const auto found = kFloats.find(name); found != kFloats.end())
    return OperandType{found->second, true};
  unsigned bits = 0;
  if (name.empty() || !llvm::StringRef("biu").contains(name.front()) ||
      name.drop_front().getAsInteger(10, bits) || (bits != 16 && bits != 32 && bits != 64)) {
    return std::nullopt;
  }
  return OperandType{{Format::kInteger, bits}, name.front() == 'i'};
}

class Operation {
 public:
  Operation(Arithmetic& a, OperandReader read, OperandType type)
      : a_(a), read_(read), type_(type.scalar), is_signed_(type.is_signed) {}

  std::optional<Typed> lower(llvm::StringRef name) {
    if (name.consume_front("cmp_")) return compare(name);
    if (name == "min3" || name == "max3" || name == "add3" || name == "or3" || name == "xor3") {
      const auto first = binary(name.drop_back(), in(1), in(2));
      return first ? binary(name.drop_back(), *first, in(3)) : std::nullopt;
    }
    if (auto result = type_.format == Format::kInteger ? on_integers(name) : on_floats(name))
      return result;
    // "subrev" and "lshlrev" take their operands in the other order.
    if (name.consume_back("rev")) return binary(name, in(2), read_(1, count_type(name)));
    return binary(name, in(1), read_(2, count_type(name)));
  }

 private:
  Typed in(unsigned position) { return read_(position, type_); }
  [[nodiscard]] Scalar lane_mask() const {
    return {Format::kInteger, static_cast<unsigned>(a_.profile().wave_size)};
  }
  [[nodiscard]] Scalar count_type(llvm::StringRef name) const {
    return type_.wide() && name.contains("sh") ? kInt32 : type_;
  }
  Typed call(const std::string& name, Scalars arguments, Scalar result) {
    const auto value = lower_scalar_call(a_, {name, std::move(arguments), result});
    if (!value) throw Unsupported(name);
    return *value;
  }
  Typed call(llvm::StringRef name, Scalars arguments) {
    return call(name.str(), std::move(arguments), type_);
  }

  std::optional<Typed> binary(llvm::StringRef name, Typed x, Typed y) {
    static const std::map<llvm::StringRef, Opcode> kOfFloats = {
        {"add", kFAdd}, {"sub", kFSub},     {"mul", kFMul},    {"min", kFMin},
        {"max", kFMax}, {"min_num", kFMin}, {"max_num", kFMax}};
    // Unsigned, and signed.
    static const std::map<llvm::StringRef, std::array<Opcode, 2>> kOfIntegers = {
        {"add", {kAdd, kAdd}},    {"sub", {kSub, kSub}},
        {"add_nc", {kAdd, kAdd}}, {"sub_nc", {kSub, kSub}},
        {"mul", {kMul, kMul}},    {"mul_lo", {kMul, kMul}},
        {"min", {kUMin, kSMin}},  {"mul_hi", {kUMulHigh, kSMulHigh}},
        {"max", {kUMax, kSMax}},  {"and", {kAnd, kAnd}},
        {"or", {kOr, kOr}},       {"xor", {kXor, kXor}},
        {"lshl", {kShl, kShl}},   {"lshr", {kLShr, kLShr}},
        {"ashr", {kAShr, kAShr}}};
    if (type_.format != Format::kInteger) {
      const auto found = kOfFloats.find(name);
      if (found == kOfFloats.end()) return std::nullopt;
      return a_.floating(found->second, x, y);
    }
    const auto found = kOfIntegers.find(name);
    if (found == kOfIntegers.end()) return std::nullopt;
    if (name.contains("sh")) y = a_.integer(kAnd, a_.resize(y, type_), type_.bits - 1);
    return a_.integer(found->second[is_signed_ ? 1 : 0], x, y);
  }

  std::optional<Typed> on_floats(llvm::StringRef name) {
    static const std::map<llvm::StringRef, llvm::StringRef> kUnary = {
        {"rcp", "llvm.amdgcn.rcp"},  {"rsq", "llvm.amdgcn.rsq"}, {"sqrt", "llvm.amdgcn.sqrt"},
        {"exp", "llvm.amdgcn.exp2"}, {"log", "llvm.amdgcn.log"}, {"sin", "llvm.amdgcn.sin"},
        {"cos", "llvm.amdgcn.cos"},  {"floor", "llvm.floor"},    {"ceil", "llvm.ceil"},
        {"trunc", "llvm.trunc"},     {"rndne", "llvm.rint"},     {"fract", "llvm.amdgcn.fract"}};
    if (const auto found = kUnary.find(name); found != kUnary.end())
      return call(found->second, {in(1)});
    if (name == "fma") return a_.floating(kFma, std::array{in(1), in(2), in(3)});
    if (name == "fmac") return a_.floating(kFma, std::array{in(1), in(2), in(0)});
    if (name == "med3") return a_.floating(kFMedian, std::array{in(1), in(2), in(3)});
    return std::nullopt;
  }

  std::optional<Typed> on_integers(llvm::StringRef name) {
    static const std::set<llvm::StringRef> kChains = {"lshl_or", "lshl_add", "add_lshl", "and_or"};
    if (name == "mov") return in(1);
    if (name == "not") return a_.invert(in(1));
    if (kChains.contains(name) && !type_.wide()) {
      const auto [first, second] = name.split('_');
      return binary(second, *binary(first, in(1), in(2)), in(3));
    }
    if (name == "med3") {
      const Typed upper = *binary("min", *binary("max", in(1), in(2)), in(3));
      return binary("max", *binary("min", in(1), in(2)), upper);
    }
    if (name == "bfi") {
      return a_.integer(kOr, a_.integer(kAnd, in(1), in(2)),
                        a_.integer(kAnd, a_.invert(in(1)), in(3)));
    }
    if (name == "cndmask") {
      const Typed chosen = call("llvm.amdgcn.inverse.ballot", {read_(3, lane_mask())}, kBool);
      return a_.select(chosen, in(2), in(1));
    }
    if (name == "bfe")
      return call(is_signed_ ? "llvm.amdgcn.sbfe" : "llvm.amdgcn.ubfe", {in(1), in(2), in(3)});
    if (name == "perm") return call("llvm.amdgcn.perm", {in(1), in(2), in(3)});
    if (name == "alignbit") return call("llvm.fshr", {in(1), in(2), in(3)});
    if (name == "readfirstlane") return call("llvm.amdgcn.readfirstlane", {in(1)});
    if (name == "readlane") return call("llvm.amdgcn.readlane", {in(1), in(2)});
    if (name == "writelane") return call("llvm.amdgcn.writelane", {in(1), in(2), in(0)});
    if (name == "bpermute") return call("llvm.amdgcn.ds.bpermute", {in(1), in(2)});
    if (name == "permute") return call("llvm.amdgcn.ds.permute", {in(1), in(2)});
    return std::nullopt;
  }

  std::optional<Typed> compare(llvm::StringRef name) {
    using enum llvm::CmpInst::Predicate;
    using Predicates = std::map<llvm::StringRef, llvm::CmpInst::Predicate>;
    static const Predicates kOfFloats = {{"lt", FCMP_OLT}, {"le", FCMP_OLE},  {"gt", FCMP_OGT},
                                         {"ge", FCMP_OGE}, {"eq", FCMP_OEQ},  {"lg", FCMP_ONE},
                                         {"o", FCMP_ORD},  {"neq", FCMP_UNE}, {"u", FCMP_UNO}};
    static const Predicates kOfIntegers = {{"lt", ICMP_ULT}, {"le", ICMP_ULE}, {"gt", ICMP_UGT},
                                           {"ge", ICMP_UGE}, {"eq", ICMP_EQ},  {"ne", ICMP_NE}};
    const Predicates& known = type_.format == Format::kInteger ? kOfIntegers : kOfFloats;
    const auto found = known.find(name);
    if (found == known.end()) return std::nullopt;
    auto predicate = found->second;
    if (is_signed_ && llvm::CmpInst::isUnsigned(predicate))
      predicate = llvm::CmpInst::getSignedPredicate(predicate);
    return call("llvm.amdgcn.ballot", {lower_comparison(a_, predicate, in(1), in(2))}, lane_mask());
  }

  Arithmetic& a_;
  OperandReader read_;
  Scalar type_;
  bool is_signed_;
};

/// `name` is what follows "v_cvt_".
std::optional<Scalars> lower_assembly_conversion(Arithmetic& a, llvm::StringRef name,
                                                 OperandReader read) {
  if (name == "pkrtz_f16_f32" || name == "pk_rtz_f16_f32") {
    return lower_packed_call(a, {"llvm.amdgcn.cvt.pkrtz", {read(1, kFloat), read(2, kFloat)}, {}});
  }
  if (name == "pk_bf16_f32" || name == "pk_f16_f32") {
    a.require(a.profile().instructions.has_packed_rounding, "it");
    const Scalar to = name == "pk_f16_f32" ? kFloat16 : kBFloat16;
    return Scalars{a.convert(read(1, kFloat), to), a.convert(read(2, kFloat), to)};
  }
  if (name.contains("fp8") || name.contains("bf8")) {
    std::string intrinsic = "llvm.amdgcn.cvt." + name.str();
    std::ranges::replace(intrinsic, '_', '.');
    if (name.starts_with("sr_")) return std::nullopt;
    Scalars in = name.ends_with("f32") ? Scalars{read(1, kFloat), read(2, kFloat), read(0, kInt32)}
                                       : Scalars{read(1, kInt32)};
    in.push_back(a.constant(kInt32, 0));
    return lower_packed_call(a, {intrinsic, in, {}});
  }
  const auto to = operand_type(name.split('_').first);
  const auto from = operand_type(name.split('_').second);
  if (!to || !from) return std::nullopt;
  return Scalars{a.convert(read(1, from->scalar), to->scalar, to->is_signed && from->is_signed)};
}

/// Those with "c" or "acc" add to their destination.
std::optional<Scalars> lower_assembly_dot(Arithmetic& a, llvm::StringRef name, OperandReader read) {
  static const std::map<llvm::StringRef, std::string_view> kIntrinsics = {
      {"f32_f16", "llvm.amdgcn.fdot2"}, {"f32_bf16", "llvm.amdgcn.fdot2.f32.bf16"},
      {"i32_i16", "llvm.amdgcn.sdot2"}, {"u32_u16", "llvm.amdgcn.udot2"},
      {"i32_i8", "llvm.amdgcn.sdot4"},  {"u32_u8", "llvm.amdgcn.udot4"},
      {"i32_i4", "llvm.amdgcn.sdot8"},  {"u32_u4", "llvm.amdgcn.udot8"}};
  const auto [form, types] = name.split('_');
  const auto found = kIntrinsics.find(types);
  if (found == kIntrinsics.end()) return std::nullopt;
  const Scalar sum = types.starts_with("f") ? kFloat : kInt32;
  return lower_packed_call(a, {found->second,
                               {read(1, kInt32), read(2, kInt32),
                                read(form.ends_with("c") ? 0 : 3, sum), a.constant(kBool, 0)},
                               {sum}});
}

std::optional<Scalars> find_operation(Arithmetic& a, llvm::StringRef name, OperandReader read) {
  // Scalar instructions compute as vector ones do, but for the operands of these.
  if (name.starts_with("s_cmp") || name.starts_with("s_bfe")) return std::nullopt;
  if (name.consume_front("v_cvt_")) return lower_assembly_conversion(a, name, read);
  if (name.consume_front("v_dot")) return lower_assembly_dot(a, name, read);
  if (name == "v_pack_b32_f16") return Scalars{read(1, kFloat16), read(2, kFloat16)};
  if (!name.consume_front("v_") && !name.consume_front("s_") &&
      !(name.ends_with("permute_b32") && name.consume_front("ds_"))) {
    return std::nullopt;
  }
  const auto [operation, type_name] = name.rsplit('_');
  const auto type = operand_type(type_name);
  const auto result = type ? Operation(a, read, *type).lower(operation) : std::nullopt;
  return result ? std::optional(Scalars{*result}) : std::nullopt;
}

}  // namespace

Scalars lower_assembly_operation(Arithmetic& a, llvm::StringRef mnemonic, OperandReader read) {
  auto result = find_operation(a, mnemonic, read);
  if (!result) throw Unsupported(mnemonic.str());
  return std::move(*result);
}

}  // namespace wavecheck::emulator
