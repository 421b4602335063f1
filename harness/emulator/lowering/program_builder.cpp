#include "harness/emulator/lowering/program_builder.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

namespace wavecheck::emulator {
namespace {

bool has_result_register(const Op& op) {
  const ResultBits bits = op.row().result;
  return bits != ResultBits::kNone && bits != ResultBits::kParts && bits != ResultBits::kTile;
}

bool continues(const Op& last, const Op& next) {
  const auto plain = [](const Op& op) {
    return !op.promises.is_volatile && !op.promises.is_atomic;
  };
  // The joined access keeps the first one's claim, which must imply the second one's.
  const bool aligned = next.alignment <= last.alignment && last.size % next.alignment == 0;
  return aligned && last.code == next.code && last.in == next.in && last.site == next.site &&
         plain(last) && plain(next) && last.immediate + last.size == next.immediate;
}

}  // namespace

void ProgramBuilder::begin_block(int scope) {
  program_.blocks.emplace_back();
  scope_ = scope;
}

void ProgramBuilder::barrier() {
  block().ends_in_barrier = program_.has_barrier = true;
  block().site = site_;
  begin_block(scope_);
}

Reg ProgramBuilder::variable() {
  values_.emplace_back();
  return program_.register_count++;
}

Reg ProgramBuilder::constant(Type type, std::uint64_t bits) {
  if (is_wide(type))
    return pure(Opcode::kConstant, Type::kI64, {}, static_cast<std::int64_t>(bits));
  return pure(Opcode::kConstant, Type::kI32, {}, static_cast<std::uint32_t>(bits));
}

Reg ProgramBuilder::lane_table(const std::array<std::uint32_t, 64>& values) {
  auto& tables = program_.lane_tables;
  const std::ptrdiff_t number = std::ranges::find(tables, values) - tables.begin();
  if (number == std::ssize(tables)) tables.push_back(values);
  return pure(Opcode::kLaneTable, Type::kI32, {}, number);
}

Reg ProgramBuilder::argument(std::uint64_t offset, std::uint32_t size) {
  return add_pure({.immediate = static_cast<std::int64_t>(offset),
                   .code = Opcode::kArgument,
                   .type = size > sizeof(std::uint32_t) ? Type::kI64 : Type::kI32,
                   .size = size});
}

Reg ProgramBuilder::pure(Opcode code, Type type, std::initializer_list<Reg> inputs,
                         std::int64_t immediate, Promises promises) {
  Op op{.immediate = immediate, .code = code, .type = type, .promises = promises};
  std::ranges::copy(inputs, op.in.begin());
  if (const auto simpler = simplify(op)) return *simpler;
  return add_pure(std::move(op));
}

std::optional<Reg> ProgramBuilder::simplify(const Op& op) {
  const Reg a = op.in[0];
  if (op.code == Opcode::kTruncate) {
    if (const auto narrow = operand_of(a, Opcode::kZeroExtend)) return narrow;
    return operand_of(a, Opcode::kSignExtend);
  }
  const auto b = op.in[1] == kNoReg ? std::nullopt : constant_value(op.in[1]);
  if (!b) return std::nullopt;
  if (*b == 0 && (op.code == Opcode::kShl || op.code == Opcode::kLShr || op.code == Opcode::kOr ||
                  op.code == Opcode::kAdd)) {
    return a;
  }
  if (!std::has_single_bit(*b)) return std::nullopt;
  if (op.code == Opcode::kUDiv) {
    return pure(Opcode::kLShr, op.type, {a, constant(op.type, std::countr_zero(*b))});
  }
  if (op.code == Opcode::kURem) return pure(Opcode::kAnd, op.type, {a, constant(op.type, *b - 1)});
  return std::nullopt;
}

Reg ProgramBuilder::add_pure(Op op) {
  const bool no_signed_wrap = op.promises.no_signed_wrap;
  // Unset variables of different lines stay apart, so that a report can name the right one.
  const std::uint32_t detail = op.row().unset == UnsetRule::kStarts ? site_ : op.size;
  auto& results = known_[{op.code, op.type, op.in, op.immediate, detail, no_signed_wrap}];
  for (const auto& [reg, scope] : results) {
    if (is_invariant(reg) || reaches_(scope)) return reg;
  }
  const bool invariant =
      op.row().effect == Effect::kPure &&
      std::ranges::all_of(op.in, [&](Reg reg) { return reg == kNoReg || is_invariant(reg); });
  const Reg result = op.result = variable();
  op.site = site_;
  values_[result] = {op.code, op.in[0], op.immediate, invariant};
  results.emplace_back(result, scope_);
  (invariant ? program_.prologue : block().ops).push_back(std::move(op));
  return result;
}

Reg ProgramBuilder::displace(Reg pointer, std::int64_t bytes) {
  if (const auto address = constant_value(pointer)) return i64(*address + bytes);
  if (values_[pointer].displaced) {
    bytes += values_[pointer].immediate;
    pointer = values_[pointer].operand;
  }
  if (bytes == 0) return pointer;
  const Reg result = pure(Opcode::kAdd, Type::kI64, {pointer, i64(bytes)});
  values_[result].displaced = true;
  values_[result].immediate = bytes;
  return result;
}

void ProgramBuilder::make_loads_atomic(Reg pointer, std::uint32_t size) {
  const Value& value = values_[pointer];
  const Reg base = value.displaced ? value.operand : pointer;
  const std::int64_t displacement = value.displaced ? value.immediate : 0;
  for (BasicBlock& earlier : program_.blocks) {
    for (Op& op : earlier.ops) {
      op.promises.is_atomic |= op.code == Opcode::kLoad && op.in[0] == base &&
                               op.immediate == displacement && op.size == size;
    }
  }
}

Reg ProgramBuilder::effect(Op op) {
  if (has_result_register(op)) op.result = variable();
  op.site = site_;
  return block().ops.emplace_back(std::move(op)).result;
}

void ProgramBuilder::stop(Opcode code, std::string message) {
  effect({.immediate = std::ssize(program_.messages), .code = code});
  program_.messages.push_back(std::move(message));
}

void ProgramBuilder::access(Op op) {
  if (const Value& pointer = values_[op.in[0]]; pointer.displaced) {
    op.in[0] = pointer.operand;
    op.immediate = pointer.immediate;
  }
  op.site = site_;
  std::vector<Op>& ops = block().ops;
  const auto last = std::find_if(ops.rbegin(), ops.rend(),
                                 [](const Op& other) { return !other.row().is_pure(); });
  if (last == ops.rend() || !continues(*last, op)) {
    ops.push_back(std::move(op));
    return;
  }
  for (const Part& part : op.parts) {
    last->parts.push_back({part.reg, last->size + part.offset, part.size});
  }
  last->size += op.size;
  // The joined store has to follow the operations that compute its new parts.
  if (op.code == Opcode::kStore) std::rotate(std::prev(last.base()), last.base(), ops.end());
}

std::optional<std::uint64_t> ProgramBuilder::constant_value(Reg reg) const {
  if (values_[reg].code != Opcode::kConstant) return std::nullopt;
  return static_cast<std::uint64_t>(values_[reg].immediate);
}

std::optional<Reg> ProgramBuilder::operand_of(Reg reg, Opcode code) const {
  if (values_[reg].code != code) return std::nullopt;
  return values_[reg].operand;
}

}  // namespace wavecheck::emulator
