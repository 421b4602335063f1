// Arithmetic on scalars of any width up to 64 bits, expressed in a Program's four types.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "harness/emulator/lowering/program_builder.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// Thrown with the name of what the emulator cannot execute.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Format : std::uint8_t { kInteger, kHalf, kBFloat, kFloat, kDouble };

struct Scalar {
  Format format = Format::kInteger;
  unsigned bits = 0;

  [[nodiscard]] bool wide() const { return bits > 32; }
  /// The integer type of its register, and that type's width.
  [[nodiscard]] Type storage() const { return wide() ? Type::kI64 : Type::kI32; }
  [[nodiscard]] unsigned storage_bits() const { return wide() ? 64 : 32; }
  [[nodiscard]] std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - bits); }
  [[nodiscard]] std::uint64_t sign() const { return std::uint64_t{1} << (bits - 1); }
  [[nodiscard]] std::uint32_t bytes() const { return (bits + 7) / 8; }
  [[nodiscard]] int fraction_bits() const {
    if (format == Format::kHalf) return 10;
    if (format == Format::kBFloat) return 7;
    return wide() ? 52 : 23;
  }

  friend bool operator==(const Scalar&, const Scalar&) = default;
};

inline constexpr Scalar kBool = {Format::kInteger, 1};
inline constexpr Scalar kInt8 = {Format::kInteger, 8};
inline constexpr Scalar kInt16 = {Format::kInteger, 16};
inline constexpr Scalar kInt32 = {Format::kInteger, 32};
inline constexpr Scalar kInt64 = {Format::kInteger, 64};
inline constexpr Scalar kFloat16 = {Format::kHalf, 16};
inline constexpr Scalar kBFloat16 = {Format::kBFloat, 16};
inline constexpr Scalar kFloat = {Format::kFloat, 32};
inline constexpr Scalar kDouble = {Format::kDouble, 64};

/// A register and what it holds.
struct Typed {
  Reg reg = kNoReg;
  Scalar type = {};
};

/// The scalars of a value, in the order of memory.
using Scalars = std::vector<Typed>;

/// The fields of the hardware's MODE register that bear on results. They are followed while a
/// kernel is lowered, so they cost nothing when it runs.
struct FloatMode {
  Rounding single = Rounding::kNearestEven;
  Rounding others = Rounding::kNearestEven;  ///< Of fp16 and fp64.
  bool saturates = false;  ///< A finite result that overflows fp16 or fp8 gives the greatest.
  bool flushes = false;    ///< fp32 arithmetic reads and writes subnormals as 0.
};

class Arithmetic {
 public:
  Arithmetic(ProgramBuilder& builder, const Profile& profile)
      : builder_(builder), profile_(profile) {}

  [[nodiscard]] ProgramBuilder& builder() { return builder_; }
  /// The target that the kernel was compiled for.
  [[nodiscard]] const Profile& profile() const { return profile_; }
  /// Refuses `what` unless the target `has` it.
  void require(bool has, std::string_view what) const;
  [[nodiscard]] FloatMode& mode() { return mode_; }

  Typed constant(Scalar type, std::uint64_t bits);
  Typed undefined(Scalar type);
  Typed select(Typed condition, Typed a, Typed b);
  Typed invert(Typed a) { return integer(Opcode::kXor, a, a.type.mask()); }

  /// A binary operation or a comparison on the bits of two scalars of one width.
  Typed integer(Opcode code, Typed a, Typed b, Promises promises = {});
  Typed integer(Opcode code, Typed a, std::uint64_t b) {
    return integer(code, a, constant(a.type, b));
  }
  /// An operation or a comparison on numbers of one format, correctly rounded to it.
  Typed floating(Opcode code, std::span<const Typed> inputs);
  Typed floating(Opcode code, Typed a, Typed b) { return floating(code, std::array{a, b}); }
  /// Whether `a` is in any of `classes`, the mask of `llvm.is.fpclass`.
  Typed is_class(Typed a, unsigned classes);

  /// Truncates or extends the bits.
  Typed resize(Typed a, Scalar to, bool is_signed = false);
  /// Converts the value between any two formats; `is_signed` is said of the integer side.
  Typed convert(Typed a, Scalar to, bool is_signed = true);
  /// An fp32 number, or 0 of its sign if it is subnormal.
  Typed flushed(Typed a);
  /// From fp32.
  Typed to_half(Typed a, Rounding rounding);
  /// The same bits as other scalars, the first of each side being the least significant.
  Scalars repack(const Scalars& from, std::span<const Scalar> to);

 private:
  Reg sign_filled(Typed a);
  Typed trimmed(Reg reg, Scalar type);
  Typed to_float(Typed a, Scalar to);
  Typed to_integer(Typed a, Scalar to, bool is_signed);
  /// As the mode has it on its way into or out of an operation.
  Typed in_mode(Typed a) { return mode_.flushes && a.type == kFloat ? flushed(a) : a; }

  ProgramBuilder& builder_;
  const Profile& profile_;
  FloatMode mode_;
};

}  // namespace wavecheck::emulator
