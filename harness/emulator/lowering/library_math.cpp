#include <map>
#include <set>
#include <string>

#include "harness/emulator/execution/math_functions.hpp"
#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

// Masks of `llvm.is.fpclass`.
constexpr unsigned kNanClasses = 0x003;
constexpr unsigned kInfiniteClasses = 0x204;
constexpr unsigned kFiniteClasses = 0x1f8;

/// The functions that look at a number's bits.
std::optional<Typed> lower_inspection(Arithmetic& a, std::string_view name,
                                      const LibraryCall& call) {
  const Typed x = call.arguments.front();
  const std::uint64_t sign = x.type.sign();
  const auto test = [&](unsigned classes) { return a.resize(a.is_class(x, classes), call.result); };
  if (name == "canonicalize") return a.mode().flushes && x.type == kFloat ? a.flushed(x) : x;
  if (name == "fabs") return a.integer(Opcode::kAnd, x, sign - 1);
  if (name == "copysign") {
    const Typed magnitude = a.integer(Opcode::kAnd, x, sign - 1);
    return a.integer(Opcode::kOr, magnitude, a.integer(Opcode::kAnd, call.arguments[1], sign));
  }
  if (name == "signbit") return a.resize(a.integer(Opcode::kSLess, x, 0), call.result);
  if (name == "isnan") return test(kNanClasses);
  if (name == "isinf") return test(kInfiniteClasses);
  if (name == "isfinite") return test(kFiniteClasses);
  if (name == "class") {
    if (const auto classes = a.builder().constant_value(call.arguments[1].reg))
      return test(*classes);
    Typed found = a.constant(kInt32, 0);
    for (unsigned bit = 1; bit <= (kNanClasses | kInfiniteClasses); bit *= 2)
      found = a.select(a.is_class(x, bit), a.constant(kInt32, bit), found);
    const Typed wanted = a.integer(Opcode::kAnd, found, call.arguments[1]);
    return a.resize(a.integer(Opcode::kNotEqual, wanted, 0), call.result);
  }
  return std::nullopt;
}

/// The functions that are one rounding of an exact result.
std::optional<Typed> lower_exact(Arithmetic& a, std::string_view name, const Scalars& in) {
  static const std::map<std::string_view, Opcode> kByName = {
      {"add", Opcode::kFAdd},  {"sub", Opcode::kFSub},  {"mul", Opcode::kFMul},
      {"div", Opcode::kFDiv},  {"fma", Opcode::kFma},   {"sqrt", Opcode::kSqrt},
      {"fmin", Opcode::kFMin}, {"fmax", Opcode::kFMax}, {"fmed3", Opcode::kFMedian}};
  if (const auto found = kByName.find(name); found != kByName.end()) {
    return a.floating(found->second, in);
  }
  if (name == "fract") {
    const Scalar type = in[0].type;
    const Typed whole = lower_math_call(a, {"llvm.floor", in, type}).value();
    // The difference may round up to 1, which the instruction never gives.
    const Typed one = a.convert(a.constant(kInt32, 1), type);
    const Typed rest = a.floating(Opcode::kFSub, in[0], whole);
    return a.select(a.floating(Opcode::kFEqual, rest, one), a.integer(Opcode::kSub, one, 1), rest);
  }
  if (name == "minimum" || name == "maximum") {
    const Typed number = a.floating(name == "minimum" ? Opcode::kFMin : Opcode::kFMax, in);
    const Typed nan = a.floating(Opcode::kFAdd, in);
    return a.select(a.floating(Opcode::kFUnordered, in), nan, number);
  }
  return std::nullopt;
}

}  // namespace

std::string_view plain_math_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kAliases = {
      {"minnum", "fmin"},
      {"maxnum", "fmax"},
      {"minimumnum", "fmin"},
      {"maximumnum", "fmax"},
      {"fmuladd", "fma"},
      {"mad", "fma"},
      {"fadd", "add"},
      {"fsub", "sub"},
      {"fmul", "mul"},
      {"fdiv", "div"},
      {"nearbyint", "rint"},
      {"roundeven", "rint"},
      {"pown", "pow"},
      {"powi", "pow"},
      {"scalbn", "ldexp"},
      {"rsq", "rsqrt"},
      {"recip", "rcp"},
      {"fpclass", "class"},
      {"is.fpclass", "class"},
      {"frexp.exp", "frexp_exp"},
      {"frexp.mant", "frexp_mant"}};
  // The hardware's logarithm is to base 2.
  if (name == "llvm.amdgcn.log") return "log2";
  bool known = false;
  for (const std::string_view prefix :
       {"__ocml_native_", "__ocml_", "llvm.amdgcn.", "__llvm_amdgcn_",
        "llvm.experimental.constrained.", "llvm."}) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    known = true;
    break;
  }
  if (!known) return {};
  for (const std::string_view suffix : {"_2f16", "_f16", "_f32", "_f64", "_rte"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  const auto alias = kAliases.find(name);
  return alias == kAliases.end() ? name : alias->second;
}

bool computes_itself(std::string_view ocml_function) {
  // Those that this file and `split_double_results` know by name.
  static const std::set<std::string_view> kNamed = {
      "canonicalize", "fabs", "copysign", "signbit", "isnan",    "isinf", "isfinite",
      "class",        "add",  "sub",      "mul",     "div",      "fma",   "sqrt",
      "fmin",         "fmax", "fmed3",    "sincos",  "sincospi", "frexp", "modf"};
  const std::string name(plain_math_name(ocml_function));
  return kNamed.contains(name) || find_math_function(name) || find_math_function(name + "_f32");
}

std::optional<Typed> lower_math_call(Arithmetic& arithmetic, const LibraryCall& call) {
  const Scalars& in = call.arguments;
  if (in.empty() || in.front().type.format == Format::kInteger) return std::nullopt;
  std::string_view name = plain_math_name(call.name);
  if (const auto result = lower_inspection(arithmetic, name, call)) return result;
  if (const auto result = lower_exact(arithmetic, name, in)) return result;

  if (name == "lround" || name == "llround") name = "round";
  if (name == "lrint" || name == "llrint") name = "rint";
  auto function = find_math_function(name);
  if (!function) {
    function = find_math_function(std::string(name) + "_f" + std::to_string(in.front().type.bits));
  }
  if (!function || in.size() > 2) return std::nullopt;
  const Typed x = arithmetic.convert(in.front(), kDouble);
  const Typed y = arithmetic.convert(in.back(), kDouble);
  const bool is_rounded = call.result.format != Format::kInteger && call.result.bits < kDouble.bits;
  const Reg result = arithmetic.builder().pure(Opcode::kMath, Type::kF64, {x.reg, y.reg},
                                               *function | (is_rounded ? kRoundedMath : 0));
  return arithmetic.convert({result, kDouble}, call.result);
}

}  // namespace wavecheck::emulator
