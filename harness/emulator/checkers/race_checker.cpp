// Two waves touch the same byte, one of them writes, and nothing orders them. Each access leaves a
// stamp in a shadow of memory, and is compared with the stamps that it finds there.
#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/race/stamping.hpp"

namespace wavecheck::emulator::race {
namespace {

bool is_racy(const Config& config, const std::string& kernel) {
  return matches_any(config.racy_kernels, kernel) ||
         matches_any(config.racy_kernels, kernel.substr(0, kernel.find('<')));
}

/// Whether the code shows that the launch cannot write the allocation.
bool is_only_read(const Wave& wave, const Region& region) {
  const Program& program = wave.launch->program;
  if (region.read_only || (region.tensor && region.tensor->role == TensorView::Role::kInput)) {
    return true;
  }
  return !program.writes_elsewhere && std::ranges::none_of(program.outputs, [&](Reg output) {
    return region.in_window(wave[output].scalar<std::uint64_t>());
  });
}

class RaceChecker final : public Observer {
 public:
  explicit RaceChecker(const Config& config) : config_(config) {}

  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kMemory, Event::kBarrier};
  }

  void on_launch_begin(const Launch& launch) override {
    enabled_ = !is_racy(config_, launch.program.name);
    shadow_.clear();  // A launch that was stopped had no end.
    if (order_.begin_launch()) shadow_ = Shadow();
    deferred_.begin_launch(launch);
    if (!polled_.empty()) polled_ = {};
  }

  void on_launch_end(const Launch& /*launch*/) override { shadow_.clear(); }

  void on_block_begin(const Launch& /*launch*/, Dim3 block) override {
    order_.begin_block(block);
    deferred_.clear();
  }

  void on_barrier_release(const Launch& /*launch*/) override {
    order_.pass_barrier();
    deferred_.clear();
  }

  void on_fence(const Wave& wave, const Op& op) override {
    // The fence within __syncthreads adds nothing to its barrier.
    const BasicBlock& block = wave.launch->program.blocks[wave.position];
    if (op.releases == Scope::kBlock && block.ends_in_barrier && &op == &block.ops.back()) return;
    if (enabled_) release(wave, op);
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const Space space = access.region->space;
    if (!enabled_ || (space != Space::kGlobal && space != Space::kShared)) return;
    const Layer kind = kind_of(op, access);
    if (space == Space::kGlobal) {
      if (access.kind == AccessKind::kRead && is_only_read(wave, *access.region)) return;
      order_.keep_block();
    } else if (!deferred_.stays_clear(wave, access)) {
      stamp_deferred(local_number(access.lowest));
    } else if (deferred_.add(wave, access, kind, order_.stamp(wave.index, op.site))) {
      return;
    }

    if (kind == kWrite || kind == kRead) {
      check_and_stamp(shadow_, order_, {wave, op, access, kind});
      return;
    }
    if (access.kind != AccessKind::kWrite) {
      for_each_flag(access, [&](std::uint64_t flag) { order_.acquire(wave.index, flag); });
    }
    check_and_stamp(shadow_, order_, {wave, op, access, kind});
    if (access.kind == AccessKind::kRead) return;
    if (op.releases != Scope::kNone) release(wave, op);
    for_each_flag(access, [&](std::uint64_t flag) {
      order_.publish(wave.index, flag, access.kind == AccessKind::kReadWrite);
    });
  }

 private:
  /// `volatile` makes a flag only of what a loop polls, which lowering has marked as atomic.
  /// Elsewhere it is how a warp-synchronous reduction is written, which races if it takes a wave
  /// for wider than it is.
  Layer kind_of(const Op& op, const MemoryAccess& access) {
    if (access.kind != AccessKind::kRead) return op.promises.is_atomic ? kAtomicWrite : kWrite;
    if (!op.promises.is_volatile) return op.promises.is_atomic ? kAtomicRead : kRead;
    if (op.promises.is_atomic) {
      for_each_lane(access.lanes, [&](int lane) { polled_.insert(access.address(lane)); });
      return kAtomicRead;
    }
    if (polled_.empty()) return kRead;
    // A flag that carries a value may be read again once the wait is over.
    bool all_polled = true;
    for_each_lane(access.lanes,
                  [&](int lane) { all_polled &= polled_.contains(access.address(lane)); });
    return all_polled ? kAtomicRead : kRead;
  }

  void stamp_deferred(std::size_t variable) {
    for (const Note& note : deferred_.take(variable)) stamp_note(shadow_, order_, note);
  }

  void release(const Wave& wave, const Op& op) {
    // Later on, a stamp from before the fence could replace one from after it.
    for (std::size_t i = 0; i < wave.launch->locals.size(); ++i) stamp_deferred(i);
    order_.release(wave.index, op.releases);
  }

  /// Until something has been released, no address of an atomic is a flag.
  template <typename Visit>
  void for_each_flag(const MemoryAccess& access, const Visit& visit) const {
    if (!order_.has_releases()) return;
    for_each_lane(
        access.lowest == access.highest ? lane_bit(first_lane(access.lanes)) : access.lanes,
        [&](int lane) { visit(access.address(lane)); });
  }

  const Config& config_;
  bool enabled_ = true;
  Order order_;
  Shadow shadow_;
  Deferred deferred_;
  std::unordered_set<std::uint64_t> polled_;  ///< By volatile reads, in this launch.
};

const CheckerRegistration<RaceChecker> kRaceChecker("races", 9);

}  // namespace
}  // namespace wavecheck::emulator::race
