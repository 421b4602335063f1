// Runs the statements of inline assembly over its operands, and applies their modifiers.
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <bit>
#include <set>

#include "harness/emulator/lowering/assembly.hpp"
#include "harness/emulator/lowering/lanes.hpp"
#include "harness/emulator/lowering/library.hpp"
#include "harness/emulator/lowering/lowering.hpp"

namespace wavecheck::emulator {
namespace {

std::uint64_t assembly_number(llvm::StringRef text) {
  std::int64_t number = 0;
  if (text.getAsInteger(0, number)) throw Unsupported(text.str());
  return number;
}

/// The entries of "[1,0,3,2]", `width` bits each, over those of `bits`.
unsigned assembly_list(llvm::StringRef text, int width, unsigned bits = 0) {
  int shift = 0;
  for (const llvm::StringRef entry : llvm::split(text.trim("[]"), ',')) {
    if (shift + width > 8) throw Unsupported(text.str());
    bits = (bits & ~(((1U << width) - 1) << shift)) | (assembly_number(entry) << shift);
    shift += width;
  }
  return bits;
}

/// Each is taken once, so that any which is left is one that the emulator lacks.
class Modifiers {
 public:
  explicit Modifiers(const AssemblyStatement& statement) : left_(statement.modifiers) {}

  [[nodiscard]] bool all_taken() const { return left_.empty(); }

  std::optional<std::string> take(const std::string& name) {
    auto node = left_.extract(name);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

  /// A bit for each source.
  unsigned take_flags(const std::string& name, unsigned otherwise) {
    const auto text = take(name);
    return text ? assembly_list(*text, 1, otherwise) : otherwise;
  }

  std::optional<Dpp> take_dpp() {
    const auto control = take_control();
    if (!control) return std::nullopt;
    Dpp dpp = {*control};
    if (const auto mask = take("row_mask")) dpp.row_mask = assembly_number(*mask);
    if (const auto mask = take("bank_mask")) dpp.bank_mask = assembly_number(*mask);
    // To the assembler "bound_ctrl:0" and "bound_ctrl:1" are the same.
    dpp.bound_control = take("bound_ctrl").has_value();
    return dpp;
  }

 private:
  std::optional<unsigned> take_control() {
    static const std::map<std::string, unsigned> kCounted = {
        {"row_shl", 0x100},   {"row_shr", 0x110},      {"row_ror", 0x120},
        {"row_share", 0x150}, {"row_newbcast", 0x150}, {"row_xmask", 0x160}};
    static const std::map<std::string, unsigned> kFixed = {
        {"wave_shl", 0x130}, {"wave_rol", 0x134},   {"wave_shr", 0x138},
        {"wave_ror", 0x13c}, {"row_mirror", 0x140}, {"row_half_mirror", 0x141}};
    if (const auto lanes = take("quad_perm")) return assembly_list(*lanes, 2);
    if (const auto lane = take("row_bcast")) return assembly_number(*lane) == 15 ? 0x142 : 0x143;
    for (const auto& [name, control] : kCounted) {
      if (const auto count = take(name)) return control + assembly_number(*count);
    }
    for (const auto& [name, control] : kFixed) {
      if (take(name)) return control;
    }
    return std::nullopt;
  }

  std::map<std::string, std::string> left_;
};

class AssemblyLowering {
 public:
  AssemblyLowering(Lowering& lowering, const llvm::CallInst& call)
      : lowering_(lowering),
        a_(lowering.arithmetic()),
        call_(call),
        operands_(assembly_operands(call)) {
    for (unsigned number = 0; number < operands_.size(); ++number) {
      if (const llvm::Value* input = operands_[number].input)
        registers_[register_of("$" + std::to_string(number))] = lowering.scalars(input);
    }
  }

  Scalars run() {
    for (const AssemblyStatement& statement : parse_assembly(call_)) {
      try {
        if (!lower_without_result(statement)) lower_statement(statement);
      } catch (const Unsupported&) {
        throw Unsupported("the inline assembly \"" + statement.text + "\"");
      }
    }
    llvm::Type* whole = call_.getType();
    Scalars result;
    int number = 0;
    for (llvm::Type* type : whole->isStructTy() ? whole->subtypes() : llvm::ArrayRef(whole)) {
      llvm::append_range(result,
                         held("output " + std::to_string(number++), lowering_.scalar_types(type)));
    }
    return result;
  }

 private:
  /// An input that is tied to an output shares its register.
  [[nodiscard]] std::string register_of(llvm::StringRef text) const {
    if (text == "vcc" || text == "vcc_lo") return "vcc";
    const auto number = operand_number(text);
    if (!number || *number >= operands_.size()) throw Unsupported(text.str());
    const AssemblyOperand& operand = operands_[*number];
    if (operand.output) return "output " + std::to_string(*operand.output);
    if (operand.input == nullptr) throw Unsupported("an operand in memory");
    return text.str();
  }

  /// The low bits of a register. Those that nothing has written are unset.
  Scalars held(const std::string& name, const std::vector<Scalar>& types) {
    Scalars value = registers_[name];
    if (std::ranges::equal(value, types, {}, &Typed::type)) return value;
    for (const Scalar type : types) value.push_back(a_.undefined(type));
    return a_.repack(value, types);
  }

  /// Element `half` of an operand, which may be negated or made absolute.
  Typed read(llvm::StringRef text, Scalar type, unsigned half) {
    if (double number = 0; text.contains('.') && !text.getAsDouble(number)) {
      const Typed wide = a_.constant(kDouble, half == 0 ? std::bit_cast<std::uint64_t>(number) : 0);
      return {a_.convert(wide, type.format == Format::kInteger ? kFloat : type).reg, type};
    }
    if (std::int64_t number = 0; !text.getAsInteger(0, number)) {
      if (type == kDouble && number != 0) throw Unsupported("the high word of a double");
      return a_.constant(type, half == 0 ? number : type.bits == 16 ? number >> 16 : 0);
    }
    if (text.consume_front("-") || text.consume_front("neg"))
      return a_.integer(Opcode::kXor, read(text, type, half), type.sign());
    if (text.consume_front("(") && text.consume_back(")")) return read(text, type, half);
    if (text.consume_front("abs") || (text.consume_front("|") && text.consume_back("|")))
      return a_.integer(Opcode::kAnd, read(text, type, half), type.sign() - 1);
    return held(register_of(text), std::vector(half + 1, type)).back();
  }

  bool lower_without_result(const AssemblyStatement& statement) {
    static const std::set<std::string> kHints = {"s_nop",    "s_sleep",     "s_setprio",
                                                 "s_clause", "s_delay_alu", "v_nop"};
    if (lower_wait_assembly(lowering_, statement.text) || kHints.contains(statement.mnemonic))
      return true;
    if (statement.mnemonic != "s_setreg_imm32_b32" || statement.operands.size() != 2) return false;
    const Scalars in = {read(statement.operands[0], kInt32, 0),
                        read(statement.operands[1], kInt32, 0)};
    return lower_state_call(a_, {"llvm.amdgcn.s.setreg", in, {}}).has_value();
  }

  void lower_statement(const AssemblyStatement& statement) {
    const std::vector<std::string>& operands = statement.operands;
    unsigned last = 0;
    const auto source = [&](unsigned position, Scalar type, unsigned half) {
      if (position >= operands.size()) throw Unsupported("too few operands");
      last = std::max(last, position);
      return read(operands[position], type, half);
    };
    Modifiers modifiers(statement);
    llvm::StringRef name = statement.mnemonic;
    Scalars result = name.consume_front("v_pk_") ? lower_packed(name, modifiers, source)
                                                 : lower_plain(name, modifiers, source);
    if (!modifiers.all_taken() || last + 1 != operands.size()) throw Unsupported("its operands");
    // Whether the high half is cleared or kept depends on the chip and the instruction.
    if (result.size() == 1 && result[0].type.bits == 16) result.push_back(a_.constant(kInt16, 0));
    registers_[register_of(operands[0])] = std::move(result);
  }

  using Source = llvm::function_ref<Typed(unsigned position, Scalar type, unsigned half)>;

  Scalars lower_plain(llvm::StringRef name, Modifiers& modifiers, Source source) {
    const std::optional<Dpp> dpp = modifiers.take_dpp();
    std::optional<DppOperand> moved;
    Scalars result = lower_assembly_operation(a_, name, [&](unsigned position, Scalar type) {
      if (!dpp || position != 1) return source(position, type, 0);
      if (!moved) moved = read_dpp(a_, *dpp, source(position, type, 0));
      return moved->value;
    });
    if (!moved) return result;
    if (name.starts_with("v_cmp")) throw Unsupported("a comparison with DPP");
    for (unsigned i = 0; i < result.size(); ++i)
      result[i] = a_.select(moved->writes, result[i], source(0, result[i].type, i));
    return result;
  }

  Scalars lower_packed(llvm::StringRef name, Modifiers& modifiers, Source source) {
    a_.require(!name.ends_with("32") || a_.profile().instructions.has_packed_fp32, "it");
    const std::array halves = {modifiers.take_flags("op_sel", 0),
                               modifiers.take_flags("op_sel_hi", 7)};
    if (name == "mov_b32")
      return {source(1, kInt32, halves[0] & 1), source(2, kInt32, (halves[0] >> 1) & 1)};
    const std::array negations = {modifiers.take_flags("neg_lo", 0),
                                  modifiers.take_flags("neg_hi", 0)};
    Scalars result;
    for (const unsigned half : {0, 1}) {
      const auto read = [&](unsigned position, Scalar type) {
        if (position == 0) return source(0, type, half);
        const Typed value = source(position, type, (halves[half] >> (position - 1)) & 1);
        const bool negated = ((negations[half] >> (position - 1)) & 1) != 0;
        return negated ? a_.integer(Opcode::kXor, value, type.sign()) : value;
      };
      llvm::append_range(result, lower_assembly_operation(a_, "v_" + name.str(), read));
    }
    return result;
  }

  Lowering& lowering_;
  Arithmetic& a_;
  const llvm::CallInst& call_;
  std::vector<AssemblyOperand> operands_;
  std::map<std::string, Scalars> registers_;
};

}  // namespace

Scalars lower_assembly(Lowering& lowering, const llvm::CallInst& call) {
  return AssemblyLowering(lowering, call).run();
}

}  // namespace wavecheck::emulator
