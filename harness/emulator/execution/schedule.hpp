// Which blocks of a grid run, and in what order. All of it follows from the seed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "harness/emulator/dim3.hpp"

namespace wavecheck::emulator {

/// A well-mixed function of both arguments.
std::uint64_t mix(std::uint64_t seed, std::uint64_t value);

/// Visits each of 0 to count - 1 once, in constant memory. Seed 0 keeps the ascending order.
class Permutation {
 public:
  Permutation(std::uint64_t count, std::uint64_t seed);

  std::uint64_t next() {
    const std::uint64_t value = position_;
    position_ = position_ < count_ - step_ ? position_ + step_ : position_ - (count_ - step_);
    return value;
  }

 private:
  std::uint64_t count_;
  std::uint64_t position_ = 0;
  std::uint64_t step_ = 1;  ///< Coprime to the count.
};

/// The position of block number `index`, where x counts fastest.
Dim3 block_at(Dim3 grid, std::uint64_t index);

/// A block, with its place among those that run.
struct Turn {
  Dim3 block;
  std::uint64_t ordinal = 0;    ///< So many have run before it.
  std::int64_t index = 0;       ///< As `block_at` counts.
  std::int64_t next_index = 0;  ///< Of one that is likely to follow soon.
};

/// All the blocks. A huge grid is shuffled in runs of neighbouring blocks, which keeps the host's
/// caches and page tables useful.
class BlockOrder {
 public:
  BlockOrder(Dim3 grid, std::uint64_t seed);

  [[nodiscard]] std::uint64_t runs() const { return starts_.size() - 1; }

  /// Calls `visit(turn)` for each block of a run.
  template <typename Visit>
  void visit_run(std::uint64_t run, const Visit& visit) const {
    const auto [begin, ordinal] = starts_[run];
    const std::uint64_t count = starts_[run + 1].ordinal - ordinal;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::uint64_t next =
          count > 1 ? begin + i + kAhead : starts_[std::min(run + kAhead, runs())].index;
      visit(Turn{block_at(grid_, begin + i), ordinal + i, static_cast<std::int64_t>(begin + i),
                 static_cast<std::int64_t>(next)});
    }
  }

 private:
  /// So many short blocks take as long as a read from memory.
  static constexpr std::uint64_t kAhead = 3;

  struct Start {
    std::uint64_t index = 0;
    std::uint64_t ordinal = 0;
  };

  Dim3 grid_;
  std::vector<Start> starts_;  ///< Of each run, and the end.
};

/// The blocks where index arithmetic tends to break, and two more by the seed: at most 12. Empty
/// for a grid so small that it may as well run in full.
std::vector<Dim3> sample_blocks(Dim3 grid, Dim3 block, std::uint64_t seed);

/// As `sample_blocks`, for blocks that wait for earlier ones: the first 12, in order.
std::vector<Dim3> first_blocks(Dim3 grid);

}  // namespace wavecheck::emulator
