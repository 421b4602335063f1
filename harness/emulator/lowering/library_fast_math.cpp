// The hardware's transcendental instructions, and the functions that the compiler builds from them
// with a product. The instructions themselves round correctly here, where AMD allows one ulp.
#include <bit>
#include <numbers>
#include <string>

#include "harness/emulator/lowering/library.hpp"

namespace wavecheck::emulator {
namespace {

Typed exact_function(Arithmetic& a, std::string_view name, Typed x) {
  return lower_math_call(a, {"__ocml_" + std::string(name), {x}, x.type}).value();
}

/// In fp32 they read and write subnormals as 0, whatever the mode.
Typed transcendental(Arithmetic& a, std::string_view name, Typed x) {
  return a.flushed(exact_function(a, name, a.flushed(x)));
}

Typed scaled(Arithmetic& a, Typed x, double factor) {
  const Typed wide = a.constant(kDouble, std::bit_cast<std::uint64_t>(factor));
  return a.floating(Opcode::kFMul, x, a.convert(wide, x.type));
}

}  // namespace

std::optional<Typed> lower_fast_math_call(Arithmetic& arithmetic, const LibraryCall& call) {
  if (call.arguments.size() != 1 || (call.result != kFloat && call.result != kFloat16))
    return std::nullopt;
  Arithmetic& a = arithmetic;
  const Typed x = call.arguments[0];
  const std::string_view name = plain_math_name(call.name);
  const bool is_instruction = call.name.find("amdgcn") != std::string_view::npos;
  const bool is_native = call.name.starts_with("__ocml_native_");
  // LLVM's own sine and cosine are always the hardware's.
  if ((name == "sin" || name == "cos") &&
      (is_instruction || is_native || call.name.starts_with("llvm."))) {
    return exact_function(a, std::string(name) + "turns",
                          is_instruction ? x : scaled(a, x, std::numbers::inv_pi / 2));
  }
  if (x.type != kFloat) return std::nullopt;
  if (is_instruction) {
    const bool flushes =
        name == "exp2" || name == "log2" || name == "rcp" || name == "rsqrt" || name == "sqrt";
    return flushes ? std::optional(transcendental(a, name, x)) : std::nullopt;
  }
  if (!is_native && !(call.approximates && call.name.starts_with("llvm."))) return std::nullopt;
  // LLVM scales around the instruction to keep subnormals, and OCML's native powers do not.
  const auto power = [&](Typed exponent) {
    return is_native ? transcendental(a, "exp2", exponent) : exact_function(a, "exp2", exponent);
  };
  using std::numbers::ln10;
  using std::numbers::ln2;
  if (name == "exp2") return power(x);
  if (name == "exp") return power(scaled(a, x, 1 / ln2));
  if (name == "exp10" && is_native) return power(scaled(a, x, ln10 / ln2));
  if (name == "log") return scaled(a, exact_function(a, "log2", x), ln2);
  if (name == "log10") return scaled(a, exact_function(a, "log2", x), ln2 / ln10);
  return std::nullopt;
}

}  // namespace wavecheck::emulator
