// Collects the operations of a Program. It shares repeated computations, and moves those that are
// the same throughout a launch into the prologue. It never drops an access to memory.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

class ProgramBuilder {
 public:
  /// Whether a value computed in the given scope may be used in the current one.
  using Reaches = std::function<bool(int scope)>;

  ProgramBuilder(Program& program, Reaches reaches)
      : program_(program), reaches_(std::move(reaches)) {}

  /// Appends a basic block, which later operations go to. `scope` is the caller's own number.
  void begin_block(int scope);
  /// Ends the current block in a barrier, and begins the one that follows it.
  void barrier();
  [[nodiscard]] BasicBlock& block() { return program_.blocks.back(); }
  void set_site(std::uint32_t site) { site_ = site; }
  [[nodiscard]] std::uint32_t site() const { return site_; }

  /// A register that only carries write.
  Reg variable();
  Reg constant(Type type, std::uint64_t bits);
  Reg i64(std::uint64_t value) { return constant(Type::kI64, value); }
  /// A constant that differs from lane to lane.
  Reg lane_table(const std::array<std::uint32_t, 64>& values);
  Reg argument(std::uint64_t offset, std::uint32_t size);

  Reg pure(Opcode code, Type type, std::initializer_list<Reg> inputs, std::int64_t immediate = 0,
           Promises promises = {});
  /// `pointer` plus a constant, in the form that `access` folds into a load or a store.
  Reg displace(Reg pointer, std::int64_t bytes);

  /// Appends an operation that is never shared with another, and gives its result.
  Reg effect(Op op);
  Reg effect(Opcode code, Reg first, Reg second = kNoReg) {
    return effect({.in = {first, second, kNoReg, kNoReg, kNoReg}, .code = code});
  }
  /// Appends a kTrap or a kRefuse.
  void stop(Opcode code, std::string message);
  /// Appends a load or a store. One that continues the last, as the fields of a struct do, joins
  /// it.
  void access(Op op);
  /// Marks the loads through `pointer` so far.
  void make_loads_atomic(Reg pointer, std::uint32_t size);

  [[nodiscard]] bool is_invariant(Reg reg) const { return values_[reg].invariant; }
  [[nodiscard]] std::optional<std::uint64_t> constant_value(Reg reg) const;
  /// The first input of `reg`'s operation, if that is `code`.
  [[nodiscard]] std::optional<Reg> operand_of(Reg reg, Opcode code) const;

 private:
  struct Value {
    std::optional<Opcode> code = {};
    Reg operand = kNoReg;
    std::int64_t immediate = 0;
    bool invariant = false;
    bool displaced = false;  ///< It is `operand` plus `immediate`.
  };
  using Key = std::tuple<Opcode, Type, std::array<Reg, 5>, std::int64_t, std::uint32_t, bool>;

  Reg add_pure(Op op);
  [[nodiscard]] std::optional<Reg> simplify(const Op& op);

  Program& program_;
  Reaches reaches_;
  int scope_ = 0;
  std::uint32_t site_ = 0;
  std::vector<Value> values_;
  std::map<Key, std::vector<std::pair<Reg, int>>> known_;  ///< Results, and their scopes.
};

}  // namespace wavecheck::emulator
