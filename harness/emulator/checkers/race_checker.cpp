// Two threads touch the same byte, one of them writes, and nothing orders them. Each access leaves
// a stamp in a shadow of memory, and is compared with the stamps that it finds there.
#include <algorithm>
#include <array>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/race/allowed.hpp"
#include "harness/emulator/checkers/race/stamping.hpp"
#include "harness/emulator/checkers/race/untouched.hpp"

namespace wavecheck::emulator::race {
namespace {

bool is_only_read(const Wave& wave, const Region& region) {
  return region.read_only || (region.tensor && region.tensor->role == TensorView::Role::kInput) ||
         !may_write(wave, region);
}

bool restrains(const Op& op) {
  return op.promises.is_volatile || op.ordering.is_fence();
}

class RaceChecker final : public Observer {
 public:
  explicit RaceChecker(const Config& config) : config_(config) {}

  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kMemory, Event::kBarrier};
  }

  std::unique_ptr<Observer> split() override {
    // Blocks that share atomics nearly always meet.
    if (!enabled_ || has_global_atomics_) return nullptr;
    auto part = std::make_unique<RaceChecker>(config_);
    part->is_part_ = true;
    return part;
  }

  /// Its own blocks and each part's must have kept clear of all the others'.
  [[nodiscard]] bool can_join(std::span<Observer* const> parts) const override {
    std::vector<const Untouched*> all = {&untouched_};
    for (const Observer* part : parts)
      all.push_back(&static_cast<const RaceChecker*>(part)->untouched_);
    return std::ranges::none_of(all, [&](const Untouched* one) {
      return std::ranges::any_of(
          all, [&](const Untouched* other) { return one != other && one->meets(*other); });
    });
  }

  std::optional<Span> quiet_span(const Wave& wave, const Op& op,
                                 const MemoryAccess& access) override {
    const Space space = access.region->space;
    const bool is_input = space == Space::kGlobal && access.kind == AccessKind::kRead &&
                          !restrains(op) && is_only_read(wave, *access.region);
    if (is_input || space == Space::kPrivate || space == Space::kArgument) return kEverywhere;
    return std::nullopt;
  }

  [[nodiscard]] bool watches(const Launch& /*launch*/) const override { return enabled_; }

  void on_launch_begin(const Launch& launch) override {
    enabled_ = !is_racy(config_, launch.program.name);
    on_launch_end(launch);  // A launch that was stopped had no end.
    if (order_.begin_launch()) shadow_ = Shadow();
    deferred_.begin_launch(launch);
    has_global_atomics_ = false;
    if (!polled_.empty()) polled_ = {};
  }

  void on_launch_end(const Launch& /*launch*/) override {
    shadow_.clear();
    untouched_.clear();
  }

  void on_block_begin(const Launch& launch, Dim3 block) override {
    order_.begin_block(block);
    deferred_.clear();
    cached_.begin_block(launch.program);
    uncommitted_ = {};
  }

  Resumption on_block_suspend(const Launch& /*launch*/) override {
    return [this, resume_order = order_.suspend_block(), cached = cached_,
            uncommitted = uncommitted_] {
      resume_order();
      deferred_.clear();
      cached_ = cached;
      uncommitted_ = uncommitted;
    };
  }

  void on_barrier_release(const Launch& /*launch*/) override {
    order_.pass_barrier();
    deferred_.clear();
  }

  void on_fence(const Wave& wave, const Op& op) override {
    if (!enabled_) return;
    order_.restrain(wave.index);
    if (commits(wave, op)) {
      order_.commit(wave.index);
      uncommitted_[wave.index] = Uncommitted::kNothing;
    }
    if (op.ordering.acquires == Scope::kDevice) cached_.drop(order_, wave.index);
    // The fence within __syncthreads adds nothing to its barrier.
    const BasicBlock& block = wave.launch->program.blocks[wave.position];
    const Scope scope = op.ordering.releases;
    if (scope == Scope::kBlock && block.ends_in_barrier && &op == &block.ops.back()) return;
    if (scope != Scope::kNone) release(wave, op);
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    const bool is_plain_read = op.code == Opcode::kLoad && !op.promises.is_volatile &&
                               !op.promises.is_atomic && !op.ordering.is_fence() &&
                               (op.idle_waves >> wave.index & 1) == 0;
    if (!is_plain_read || access.region->space != Space::kShared ||
        !deferred_.add_early_read(wave, access, order_.stamp(wave.index, op.site))) {
      restrain_and_follow(wave, op, access);
    }
  }

 private:
  /// The atomic writes to global memory that a wave has not waited for.
  enum class Uncommitted : std::uint8_t { kNothing, kUpdates, kStores };

  [[gnu::noinline]] void restrain_and_follow(const Wave& wave, const Op& op,
                                             const MemoryAccess& access) {
    const Space space = access.region->space;
    if (!enabled_ || (space != Space::kGlobal && space != Space::kShared)) return;
    if (restrains(op)) order_.restrain(wave.index);
    if ((op.idle_waves >> wave.index & 1) == 0)
      follow({wave, op, access, kind_of(op, access), cached_});
    if (restrains(op)) order_.restrain(wave.index);
    if (op.ordering.acquires == Scope::kDevice) cached_.drop(order_, wave.index);
  }

  void follow(const Current& current) {
    const auto& [wave, op, access, kind, cached] = current;
    const bool is_global = access.region->space == Space::kGlobal;
    if (kind == kWrite) order_.note_write(wave.index);
    if (is_global) {
      if (access.kind == AccessKind::kRead && is_only_read(wave, *access.region)) return;
      order_.keep_block();
      if (kind == kRead) order_.note_read(wave.index);
    } else if (defer(current)) {
      return;
    }

    if (kind == kWrite || kind == kRead) {
      if (!is_global || !defer_global(current)) check_and_stamp(shadow_, order_, current);
      if (kind == kRead && is_global && wave.launch->program.may_hand_over &&
          !op.promises.is_volatile) {
        cached_.read(access, {order_.acquired_by(wave.index), op.site});
      }
      return;
    }
    if (is_global && is_part_) throw NotInParts();
    has_global_atomics_ |= is_global;
    if (is_global) defer_global(current);
    if (access.kind != AccessKind::kWrite) {
      for_each_flag(access, [&](std::uint64_t flag) { order_.acquire(wave.index, flag); });
    }
    check_and_stamp(shadow_, order_, current);
    if (access.kind == AccessKind::kRead) return;
    if (op.ordering.releases != Scope::kNone) release(wave, op);
    for_each_flag(access, [&](std::uint64_t flag) {
      order_.publish(wave.index, flag, access.kind == AccessKind::kReadWrite);
    });
    if (kind != kAtomicWrite || !is_global) return;
    uncommitted_[wave.index] =
        std::max(uncommitted_[wave.index],
                 op.code == Opcode::kAtomic ? Uncommitted::kUpdates : Uncommitted::kStores);
  }

  /// False if an access to global memory has to be checked now.
  bool defer_global(const Current& current) {
    const auto& [wave, op, access, kind, cached] = current;
    if (wave.launch->shortcuts == nullptr) return false;
    Untouched::Record& record = untouched_.of(*access.region);
    Horizon horizon = order_.horizon(wave.index, Space::kGlobal);
    if (record.add(access, kind, order_.stamp(wave.index, op.site), horizon)) return true;
    if (config_.threads > 1) record.add_bytes(access);
    if (record.entries().empty()) return false;
    for (const Untouched::Entry& entry : std::exchange(record.entries(), {})) {
      horizon = {horizon.memory, entry.block, entry.barrier, entry.note.stamp & kWaveBits};
      stamp_note(shadow_, horizon, entry.note);
    }
    return false;
  }

  /// False if an access to shared memory has to be checked now.
  bool defer(const Current& current) {
    const auto& [wave, op, access, kind, cached] = current;
    if (wave.launch->shortcuts == nullptr) return false;
    const Stamp stamp = order_.stamp(wave.index, op.site);
    if (deferred_.add(wave, op, access, kind, stamp, order_.last_restraint(wave.index)))
      return true;
    stamp_deferred(*access.region);
    return false;
  }

  /// Whether the fence or the wait completes the wave's atomic writes. Code that hands data over in
  /// them is spared the cost of writing a cache back.
  [[nodiscard]] bool commits(const Wave& wave, const Op& op) const {
    const Uncommitted writes = uncommitted_[wave.index];
    if (writes == Uncommitted::kNothing) return false;
    if (op.waits[kStoreCounter] == 0) return true;
    if (writes == Uncommitted::kUpdates) return op.waits[kLoadCounter] == 0;
    return op.ordering.releases == Scope::kBlock &&
           MemoryModel(*wave.launch->program.target).counts_stores_apart;
  }

  /// `volatile` makes a flag only of what a loop polls, which lowering has marked as atomic.
  /// Elsewhere it is how a warp-synchronous reduction is written, which races if it takes a wave
  /// for wider than it is.
  Layer kind_of(const Op& op, const MemoryAccess& access) {
    if (op.ordering.is_narrow && access.region->space == Space::kGlobal) {
      return access.kind == AccessKind::kRead ? kNarrowRead : kNarrowWrite;
    }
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

  void stamp_deferred(const Region& variable) {
    for (const Note& note : deferred_.take(variable))
      stamp_note(shadow_, order_.horizon(wave_of(note.stamp), Space::kShared), note);
  }

  void release(const Wave& wave, const Op& op) {
    // Later on, a stamp from before the fence could replace one from after it.
    for (const Region& variable : wave.launch->locals) stamp_deferred(variable);
    order_.release(wave.index, op.ordering.releases);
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
  bool is_part_ = false;
  bool has_global_atomics_ = false;
  Order order_;
  Shadow shadow_;
  Deferred deferred_;
  Untouched untouched_;
  CachedLines cached_;
  std::array<Uncommitted, kMaxWaves> uncommitted_ = {};
  std::unordered_set<std::uint64_t> polled_;  ///< By volatile reads, in this launch.
};

const CheckerRegistration<RaceChecker> kRaceChecker("races", 9);

}  // namespace
}  // namespace wavecheck::emulator::race
