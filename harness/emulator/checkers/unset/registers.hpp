// Which bits of registers are unset, and how operations pass them on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "harness/emulator/checkers/unset/bytes.hpp"
#include "harness/emulator/checkers/unset/origins.hpp"
#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator {

/// The shadow of a register. As in the register, what inactive lanes hold means nothing.
class UnsetLanes {
 public:
  /// Those with an unset bit.
  [[nodiscard]] LaneMask lanes() const { return lanes_; }
  [[nodiscard]] std::uint64_t bits(int lane) const {
    if ((lanes_ & lane_bit(lane)) == 0) return 0;
    return common_ != 0 ? common_ : bits_[lane];
  }
  /// Of a lane that has an unset bit.
  [[nodiscard]] Origin origin(int lane) const { return origins_[lane]; }

  void set(LaneMask lanes = ~LaneMask{0}) { lanes_ &= ~lanes; }

  /// Gives a lane that is set these unset bits, which may be none.
  void add(int lane, std::uint64_t bits, Origin origin) {
    if (bits == 0) return;
    if (lanes_ == 0) common_ = bits;
    if (common_ != bits) spread();
    lanes_ |= lane_bit(lane);
    bits_[lane] = bits;
    origins_[lane] = origin;
  }

  /// Gives `lanes`, which are set, the origins that they have in `from`, where they are unset. They
  /// get its bits too, unless `bits` are given.
  void add(LaneMask lanes, const UnsetLanes& from, std::uint64_t bits = 0) {
    lanes &= from.lanes_;
    if (lanes != 0) merge(lanes, from, bits != 0 ? bits : from.common_);
  }

  /// Gives `lanes`, which must be all that are unset, these bits and the origins `origin(lane)`.
  template <typename MakeOrigin>
  void assign(LaneMask lanes, std::uint64_t bits, const MakeOrigin& origin) {
    lanes_ = lanes;
    common_ = bits;
    for (int lane = 0; lane < kMaxLanes; ++lane) origins_[lane] = origin(lane);
  }

 private:
  void merge(LaneMask lanes, const UnsetLanes& from, std::uint64_t bits);

  void spread() {
    if (common_ != 0) bits_.fill(common_);
    common_ = 0;
  }

  LaneMask lanes_ = 0;
  std::uint64_t common_ = 0;  ///< The bits of all those lanes; 0 if they differ.
  std::array<Origin, kMaxLanes> origins_ = {};
  std::array<std::uint64_t, kMaxLanes> bits_ = {};
};

/// The shadows of one wave's registers. Those from `count` on share one, which is always set.
class UnsetRegisters {
 public:
  UnsetRegisters(UnsetLanes* first, Reg count) : first_(first), count_(count) {}
  UnsetLanes& operator[](Reg reg) const { return first_[std::min(reg, count_)]; }

 private:
  UnsetLanes* first_;
  Reg count_;
};

/// Adds to the shadow of a pure operation's result, or a ballot's, what it takes from its inputs.
void propagate_unset(const Wave& wave, const Op& op, UnsetRegisters shadows);

/// Sets the shadows of a kMatrix's results. D[i][j] is unset if C[i][j] is, or if any of row i of A
/// or column j of B is unset or lies in an inactive lane.
void propagate_product(const Wave& wave, const Op& op, UnsetRegisters shadows, Origins& origins);

}  // namespace wavecheck::emulator
