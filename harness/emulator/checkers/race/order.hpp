// What happens before what in a launch.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "harness/emulator/checkers/race/stamp.hpp"

namespace wavecheck::emulator::race {

/// Barriers and lockstep give a `Horizon`. Beyond it, a wave releases what it has done with a
/// fence, publishes that by writing a flag, and another acquires it by reading the flag.
///
/// Releases form a graph that is searched only when an access needs it. With vector clocks, a
/// counter that all blocks raise would cost the square of their number.
class Order {
 public:
  using NodeId = std::uint32_t;  ///< Names a set of earlier accesses. 0 stands for none.

  /// True if the clock had to start again, so that old stamps must go.
  bool begin_launch();
  void begin_block(Dim3 block);
  void pass_barrier();
  /// Gives what lets the block go on, as a new one that has acquired all that this one did.
  std::function<void()> suspend_block();

  /// The compiler moves none of the wave's accesses past this point.
  void restrain(int wave) { restraints_[wave] = ++now_; }
  [[nodiscard]] Tick last_restraint(int wave) const {
    return std::max(restraints_[wave], barrier_);
  }
  void note_write(int wave) { last_writes_[wave] = now_; }
  /// A read then has a later tick than the wave's writes before it, and not than those after it.
  void note_read(int wave) { now_ += static_cast<Tick>(last_writes_[wave] == now_); }

  [[nodiscard]] Stamp stamp(int wave, std::uint32_t site) const {
    return make_stamp(now_, wave, site);
  }
  [[nodiscard]] Horizon horizon(int wave, Space space) const {
    const Tick restraint = last_restraint(wave);
    return {make_stamp(space == Space::kShared ? barrier_ : launch_begin_),
            make_stamp(block_begin_), make_stamp(barrier_), make_stamp(0, wave),
            last_writes_[wave] >= restraint ? make_stamp(restraint) : kNever};
  }
  /// The block has left a stamp that outlasts it, so `block_of` may be asked for it later.
  void keep_block() { block_kept_ = true; }
  [[nodiscard]] Dim3 block_of(Stamp stamp) const { return find_block(stamp).position; }

  void release(int wave, Scope scope);
  /// Releases the wave's atomic writes alone, which no cache holds back, once they are complete.
  void commit(int wave);
  [[nodiscard]] bool has_releases() const { return nodes_.size() > 1; }
  /// An update adds to what the flag has published, and a store replaces it.
  void publish(int wave, std::uint64_t flag_address, bool is_update);
  void acquire(int wave, std::uint64_t flag_address);
  [[nodiscard]] NodeId acquired_by(int wave) const { return waves_[wave].acquired; }
  [[nodiscard]] bool has_acquired(int wave, Stamp earlier, bool is_atomic_write) {
    return acquired_by(wave) != 0 &&
           find(searches_[wave], acquired_by(wave), earlier, is_atomic_write);
  }
  [[nodiscard]] bool includes(NodeId set, Stamp earlier, bool is_atomic_write) {
    return set != 0 && find(searches_of_sets_[set], set, earlier, is_atomic_write);
  }
  NodeId join(NodeId first, NodeId second);

 private:
  static constexpr int kJoin = -1;

  /// All that its parents stand for, and unless it is a join, what its block did before `barrier`
  /// and what `wave` did up to `tick`.
  struct Node {
    std::array<NodeId, 2> parents = {};
    Tick tick = 0;
    Tick block_begin = 0;
    Tick barrier = 0;
    int wave = kJoin;
    bool only_atomic_writes = false;  ///< Of the wave, and nothing of its block.
  };

  struct Flag {
    NodeId for_device = 0;
    NodeId for_block = 0;
    Tick block_begin = 0;          ///< Of the block that the last two members belong to.
    std::uint32_t up_to_date = 0;  ///< A bit for each wave that has acquired all of it.
  };

  struct Knowledge {
    NodeId acquired = 0;
    NodeId for_block = 0;  ///< What the wave's next write of a flag publishes.
    NodeId for_device = 0;
  };

  /// How far `Knowledge::acquired` has been unfolded, newest node first.
  struct Search {
    std::priority_queue<NodeId> frontier;
    std::unordered_set<NodeId> found;
    std::unordered_map<Stamp, Tick> wave_ends;  ///< By the stamp of a block's start and a wave.
    std::unordered_map<Stamp, Tick> commits;    ///< Likewise.
    std::unordered_map<Tick, Tick> barriers;    ///< By a block's start.
  };

  struct Block {
    Tick begin = 0;
    Dim3 position;
  };

  bool find(Search& search, NodeId root, Stamp earlier, bool is_atomic_write) const;
  void bring_to_block(Flag& flag, std::uint64_t address) const;
  [[nodiscard]] const Block& find_block(Stamp stamp) const;

  Tick now_ = 0;
  Tick launch_begin_ = 0;
  Tick block_begin_ = 0;
  Tick barrier_ = 0;
  std::vector<Block> blocks_;
  bool block_kept_ = true;
  std::vector<Node> nodes_;
  std::unordered_map<std::uint64_t, Flag> flags_;
  std::array<Knowledge, kMaxWaves> waves_ = {};
  std::unordered_map<int, Search> searches_;  ///< By wave.
  std::unordered_map<NodeId, Search> searches_of_sets_;
  std::array<Tick, kMaxWaves> restraints_ = {};
  std::array<Tick, kMaxWaves> last_writes_ = {};
};

}  // namespace wavecheck::emulator::race
