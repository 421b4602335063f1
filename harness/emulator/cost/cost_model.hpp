// A model of what work would cost on a GPU, from exact counts. Only the ratio of two estimates
// means anything. The counts do not depend on the order of blocks or waves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "harness/emulator/cost/estimate.hpp"
#include "harness/emulator/cost/index_set.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// What a GPU would issue for a basic block.
struct BlockWeight {
  std::uint32_t vector = 0;  ///< Instructions, a slow one counting as several.
  std::uint32_t scalar = 0;  ///< Branches, and integer work that is the same in every lane.
  /// For each operation that reads memory, its place in the longest chain of reads that wait for
  /// one another, from 1. Reads of one depth are in flight together. 0 for other operations.
  std::vector<std::uint32_t> depths;
};

/// One for each of the program's basic blocks.
std::vector<BlockWeight> weigh(const Program& program);

/// Counts the work that runs while it is attached. No module may be unloaded meanwhile.
class CostModel final : public Observer {
 public:
  explicit CostModel(const Profile& profile) : profile_(profile), estimate_(profile) {}

  [[nodiscard]] const Estimate& estimate() const { return estimate_; }

  [[nodiscard]] std::vector<Event> events() const override;
  void on_transfer(const Region& region, AccessKind kind, std::uint64_t offset,
                   std::uint64_t size) override;
  void on_launch_begin(const Launch& launch) override;
  void on_launch_end(const Launch& launch) override;
  void on_block_begin(const Launch& launch, Dim3 block) override;
  void on_basic_block(const Wave& wave, const BasicBlock& block) override;
  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override;
  void on_barrier_release(const Launch& launch) override;

 private:
  /// Enough for the streams that one loop reads.
  static constexpr std::size_t kRecentLines = 8;

  /// The time that a wave would take with a compute unit to itself.
  struct WaveClock {
    std::uint64_t cycles = 0;
    std::uint32_t next_position = 0;  ///< An earlier basic block starts another turn of a loop.
    // The deepest reads that it has waited for in this turn: from memory, and from anywhere.
    std::uint32_t far_depth = 0;
    std::uint32_t near_depth = 0;
    std::array<std::uint64_t, kRecentLines> recent_lines = {};
    std::size_t misses = 0;

    /// Whether the wave has not read this line lately.
    bool is_new(std::uint64_t line);
  };

  void wait_for_read(const Wave& wave, const Op& op, const MemoryAccess& access);
  void count_global(const MemoryAccess& access);
  [[nodiscard]] std::uint64_t latest_clock() const;
  void end_block();

  Profile profile_;
  Estimate estimate_;
  std::map<const Program*, std::vector<BlockWeight>> known_weights_;

  const BlockWeight* weights_ = nullptr;
  LaunchCounts launch_;

  Counts block_;
  std::vector<WaveClock> clocks_;
  IndexSet sectors_read_;
  IndexSet sectors_written_;
  IndexSet lines_;  ///< Of one access.
};

}  // namespace wavecheck::emulator
