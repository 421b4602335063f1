#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "harness/emulator/execution/schedule.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/emulator/quick/shortcuts.hpp"

namespace wavecheck::emulator {

/// An accepted launch, with all that it needs to run later.
struct Dispatch {
  std::shared_ptr<const Program> program;
  Dim3 grid;
  Dim3 block;
  Dim3 threads;  ///< On each axis. Less than grid times block only where the runtime wrapped it.
  std::size_t dynamic_shared_bytes = 0;
  std::vector<std::byte> arguments;
  std::uint64_t schedule_seed = 0;
  bool is_plain = false;  ///< As `Config::plain`.
  bool keeps_abreast = false;
};

/// Copies the values that `arguments` points at, as hipLaunchKernel must before it returns.
void pack_arguments(Dispatch& dispatch, void* const* arguments);

struct alignas(kVectorBytes) SharedLine {
  std::array<std::byte, kVectorBytes> bytes;
};

/// The storage of a running block. It is kept between launches, so that a launch starts quickly.
struct Workspace {
  std::vector<Register> registers;
  std::vector<Register> thread_ids;
  std::vector<LaneMask> waiting;
  std::vector<SharedLine> shared;
  std::vector<std::byte> frames;
  std::vector<std::uint8_t> flags;  ///< `Wave::settled` and the marks.
  Observers observers;              ///< Those of the running launch.
  Shortcuts shortcuts;
};

/// How the operations of a launch are run.
struct Engine {
  /// Runs operations that have no branch between them.
  void (*run_ops)(Wave& wave, std::span<const Op> ops) = nullptr;
  /// Runs a wave until it passes a barrier or has no live lanes left. False if it stops before
  /// that, in a loop that may be waiting for another wave.
  bool (*run_wave)(Wave& wave) = nullptr;

  /// The quickest that shows the launch's observers all that they want.
  static Engine of(const Launch& launch);
};

/// Runs blocks of one launch, one at a time. One that keeps waiting on global memory is set aside,
/// and takes turns with the others that the chip would hold. It throws Fault when one goes wrong.
class Executor {
 public:
  Executor(Dispatch& dispatch, const GlobalMemory& memory, const Observers& observers,
           Workspace& workspace);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void run_block(const Turn& turn);
  void run_block(Dim3 block) { run_block({block, blocks_run_}); }

  [[nodiscard]] Launch& launch() { return launch_; }

  /// Gives the blocks that were set aside some more turns. False if one is still waiting, perhaps
  /// for a block that was never run.
  [[nodiscard]] bool try_to_end_blocks();

  /// Runs the blocks that were set aside to their ends, and tells the observers that no more will.
  void finish();

  /// The allocations that the launch may write, whichever blocks run.
  [[nodiscard]] std::vector<Allocation*> outputs() const;

 private:
  /// All that a block needs to go on.
  struct Suspended {
    std::vector<Register> registers;
    std::vector<LaneMask> waiting;
    std::vector<SharedLine> shared;
    std::vector<std::byte> frames;
    std::vector<std::uint8_t> flags;
    std::vector<Wave> waves;
    std::vector<Wave*> order;
    std::vector<Wave*> yielded;
    Vote open_vote;
    Vote closed_vote;
    std::vector<Resumption> resumptions = {};
  };

  void place_locals();
  void prepare_waves();
  void number_threads(Wave& wave) const;
  [[nodiscard]] LaneMask threads_of(const Wave& wave) const;
  void start(Wave& wave, Dim3 block);
  /// Until the block ends or is set aside.
  void go_on();
  void suspend();
  void resume_next();

  Dispatch& dispatch_;
  const Program& program_;
  Workspace& workspace_;
  Launch launch_;
  Engine engine_;
  std::vector<Wave> waves_;
  std::vector<Wave*> order_;
  std::vector<Wave*> yielded_;   ///< They take turns until each is at a barrier or finished.
  std::vector<LaneMask> lanes_;  ///< The threads of each wave in a whole block.
  bool wrapped_ = false;         ///< The last block of some axis is cut short.
  const Wave* last_started_ = nullptr;
  std::uint64_t blocks_run_ = 0;
  std::deque<Suspended> suspended_;  ///< In the order of their turns.
};

}  // namespace wavecheck::emulator
