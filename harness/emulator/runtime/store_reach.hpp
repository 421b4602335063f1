// Shows, without running them, that some blocks of a launch store nothing to a range of addresses,
// or load nothing from it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator {

/// The blocks from `first` to `last` on each axis, both included.
struct BlockBox {
  std::array<std::uint32_t, kAxes> first;
  std::array<std::uint32_t, kAxes> last;

  static BlockBox of(Dim3 grid) { return {{0, 0, 0}, {grid.x - 1, grid.y - 1, grid.z - 1}}; }
  [[nodiscard]] bool is_one_block() const { return first == last; }
  /// Cut across its longest axis. The upper one is the second.
  [[nodiscard]] std::array<BlockBox, 2> halves() const;
};

/// It follows one thread that stands for all those of a box, with an interval for each integer. A
/// float, and whatever comes from memory or from another lane, may be anything.
class StoreReach {
 public:
  __extension__ using Wide = __int128;

  /// A register holds one of these numbers, modulo 2 to the power of its width.
  struct Interval {
    Wide least = 0;
    Wide most = UINT64_MAX;
  };

  /// `registers` are those of a wave that has run the launch's prologue.
  StoreReach(const Launch& launch, std::span<const Register> registers);

  /// False only if no thread of those blocks can store to the last `bytes` of `target`. Once the
  /// questions have taken some tenths of a second, it rules out nothing.
  bool may_store_to_end(const BlockBox& box, const Region& target, std::uint64_t bytes);

  /// False only if no thread of the whole launch can load from those bytes. It gives up after some
  /// hundredths of a second.
  bool may_load_from_end(const Region& target, std::uint64_t bytes);

 private:
  /// It is copied at every branch, so fixed values share registers here as others do.
  class State {
   public:
    explicit State(const Program& program)
        : unkept_(program.unkept), values_(program.register_count - unkept_.size()) {}

    Interval& operator[](Reg reg) { return values_[place(reg)]; }
    const Interval& operator[](Reg reg) const { return values_[place(reg)]; }
    [[nodiscard]] std::size_t size() const { return values_.size(); }
    /// Makes it hold the other's numbers too.
    void widen(const State& other);

   private:
    [[nodiscard]] Reg place(Reg reg) const { return reg < size() ? reg : unkept_[reg - size()]; }

    std::span<const Reg> unkept_;
    std::vector<Interval> values_;
  };
  using Test = std::function<bool(const Op&, const State&)>;

  /// Whether a thread of the box may come to an operation that passes `test`, or is still going at
  /// `last_step`.
  bool may_come_to(const BlockBox& box, const Test& test, std::uint64_t last_step);

  void execute(const Op& op, const BlockBox& box, State& state) const;
  [[nodiscard]] Interval loaded(const Op& op, const Part& part, Interval pointer) const;

  const Launch& launch_;
  State start_;
  std::uint64_t steps_ = 0;
};

}  // namespace wavecheck::emulator
