// A bare `s_barrier` makes waves meet, and does not wait for their accesses. One that no wait or
// fence has completed may take effect after it, so it still races with what other waves do next.
// The race checker takes every barrier for an ordering one, and leaves these accesses to this.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/checkers/race/allowed.hpp"
#include "harness/emulator/checkers/wording.hpp"

namespace wavecheck::emulator {
namespace {

/// A wave with this many instructions in one counter stalls until the oldest is complete.
constexpr std::uint64_t kMostInFlight = 64;
constexpr std::uint64_t kInstructionBytes = 16;

/// An access that its wave has not waited for.
struct InFlight {
  InFlight(const Wave& wave, const Op& op, const MemoryAccess& access)
      : op(&op),
        position(wave.position),
        kind(access.kind),
        space(access.region->space),
        lanes(access.lanes),
        size(access.size),
        begin(access.lowest),
        end(access.highest + access.size),
        pattern(access.pattern) {
    if (access.contiguous || pattern != nullptr || access.lowest == access.highest) return;
    addresses.resize(kMaxLanes);
    for_each_lane(lanes, [&](int lane) { addresses[lane] = access.address(lane); });
  }

  [[nodiscard]] std::uint64_t address(int lane) const {
    if (pattern != nullptr) return begin + pattern->offsets[lane];
    if (!addresses.empty()) return addresses[lane];
    return end - begin == size ? begin : begin + ((lane - first_lane(lanes)) * size);
  }

  [[nodiscard]] std::uint64_t instructions() const { return ((size - 1) / kInstructionBytes) + 1; }

  const Op* op;
  std::uint32_t position;  ///< Its basic block.
  AccessKind kind;
  Space space;
  bool has_passed_barrier = false;
  LaneMask lanes;
  std::uint64_t size;
  std::uint64_t begin;
  std::uint64_t end;
  const Pattern* pattern;
  std::vector<std::uint64_t> addresses;  ///< Where they follow from nothing else.
};

/// One of a wave's counters. Its accesses complete in order.
class CountedAccesses {
 public:
  void add(const Wave& wave, const Op& op, const MemoryAccess& access) {
    count_ += accesses_.emplace_back(wave, op, access).instructions();
    wait(kMostInFlight);
  }

  void wait(std::uint64_t left) {
    for (; count_ > left; accesses_.pop_front()) count_ -= accesses_.front().instructions();
  }

  [[nodiscard]] std::deque<InFlight>& accesses() { return accesses_; }

 private:
  std::deque<InFlight> accesses_;
  std::uint64_t count_ = 0;
};

/// Whether the rest of the wave's basic block uses the result of `source`.
bool is_used_in_block(const Wave& wave, const Op& source) {
  const auto is_result = [&](Reg reg) {
    return reg != kNoReg && (reg == source.result ||
                             std::ranges::count(parts_written(source), reg, &Part::reg) != 0);
  };
  const std::vector<Op>& ops = wave.launch->program.blocks[wave.position].ops;
  return std::any_of(&source + 1, ops.data() + ops.size(), [&](const Op& op) {
    return std::ranges::any_of(op.in, is_result) ||
           std::ranges::any_of(parts_read(op), is_result, &Part::reg);
  });
}

class WaitChecker final : public Observer {
 public:
  explicit WaitChecker(const Config& config) : config_(config) {}

  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kMemory, Event::kBarrier};
  }
  std::unique_ptr<Observer> split() override { return std::make_unique<WaitChecker>(config_); }

  [[nodiscard]] bool watches(const Launch& /*launch*/) const override { return enabled_; }

  void on_launch_begin(const Launch& launch) override {
    enabled_ = launch.program.has_bare_barrier && !race::is_racy(config_, launch.program.name);
    if (enabled_) used_.assign(launch.program.shortcut_count, {});
  }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override {
    if (!enabled_) return;
    for (Counters& counters : counters_) wait(counters, {});
    arriving_.clear();
    late_.clear();
  }

  Resumption on_block_suspend(const Launch& /*launch*/) override {
    if (!enabled_) return {};
    return [this, saved = std::tuple(counters_, arriving_, late_)] {
      std::tie(counters_, arriving_, late_) = saved;
    };
  }

  void on_fence(const Wave& wave, const Op& op) override {
    if (enabled_) wait(counters_[wave.index], op.ordering.is_fence() ? Waits{} : op.waits);
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    if (enabled_) [[unlikely]]
      follow(wave, op, access);
  }

  void on_barrier(const Wave& wave, const BasicBlock& at) override {
    if (!enabled_) return;
    const MemoryModel model(*wave.launch->program.target);
    const bool compiler_waits = at.barrier == BarrierKind::kBuiltin && model.waits_at_barriers;
    if (at.barrier == BarrierKind::kFenced) wait(counters_[wave.index], {});
    for (CountedAccesses& counter : counters_[wave.index]) {
      for (InFlight& access : counter.accesses()) {
        if (access.kind == AccessKind::kWrite || !is_used(wave, access)) {
          const bool is_in_order = access.space == Space::kGlobal && model.block_shares_cache;
          arriving_.push_back({access, wave.index, at.site, compiler_waits || is_in_order});
        }
        access.has_passed_barrier = true;
      }
    }
    if (compiler_waits) wait(counters_[wave.index], {});
  }

  void on_barrier_release(const Launch& /*launch*/) override {
    late_.swap(arriving_);
    arriving_.clear();
  }

 private:
  using Counters = std::array<CountedAccesses, kWaitCounters>;

  /// An access that was in flight at a barrier.
  struct Late {
    InFlight access;
    int wave = 0;
    std::uint32_t barrier_site = 0;
    bool is_harmless = false;  ///< The code for this chip is what a fence would have made it.
  };

  /// The compiler waits for a value before its first use. That of a read in an earlier basic block
  /// is taken to have been used.
  bool is_used(const Wave& wave, const InFlight& read) {
    if (read.has_passed_barrier || read.position != wave.position || read.op->code == Opcode::kCopy)
      return true;
    std::optional<bool>& known = used_[read.op->shortcut];
    if (!known) known = is_used_in_block(wave, *read.op);
    return *known;
  }

  static void wait(Counters& counters, const Waits& waits) {
    for (std::size_t i = 0; i < kWaitCounters; ++i) counters[i].wait(waits[i]);
  }

  [[gnu::noinline]] void follow(const Wave& wave, const Op& op, const MemoryAccess& access) {
    const Space space = access.region->space;
    if (space != Space::kGlobal && space != Space::kShared) return;
    for (const Late& late : late_) {
      const InFlight& earlier = late.access;
      if (earlier.begin < access.highest + access.size && access.lowest < earlier.end &&
          late.wave != wave.index &&
          (earlier.kind != AccessKind::kRead || access.kind != AccessKind::kRead) &&
          !(earlier.op->promises.is_atomic && op.promises.is_atomic)) {
        compare(late, wave, op, access);
      }
    }

    Counters& counters = counters_[wave.index];
    if (op.ordering.is_fence()) wait(counters, {});
    WaitCounter counter = space == Space::kShared ? kSharedCounter : kLoadCounter;
    if (space == Space::kGlobal && access.kind == AccessKind::kWrite &&
        MemoryModel(*wave.launch->program.target).counts_stores_apart) {
      counter = kStoreCounter;
    }
    counters[counter].add(wave, op, access);
    // The compiler waits for a volatile access to global memory, and for one that acquires.
    if ((space == Space::kGlobal && op.promises.is_volatile) ||
        op.ordering.acquires != Scope::kNone) {
      counters[counter].wait(0);
    }
  }

  static void compare(const Late& late, const Wave& wave, const Op& op,
                      const MemoryAccess& access) {
    const InFlight& earlier = late.access;
    for_each_lane(access.lanes, [&](int lane) {
      const std::uint64_t address = access.address(lane);
      if (address >= earlier.end || address + access.size <= earlier.begin) return;
      for_each_lane(earlier.lanes, [&](int earlier_lane) {
        const std::uint64_t other = earlier.address(earlier_lane);
        if (other < address + access.size && address < other + earlier.size) {
          report(late, earlier_lane, wave, op, access, lane);
        }
      });
    });
  }

  static void report(const Late& late, int earlier_lane, const Wave& wave, const Op& op,
                     const MemoryAccess& access, int lane) {
    constexpr const char* kUnwaitedBarrier = "unwaited-barrier";
    if (late.is_harmless && !is_new_warning(wave, kUnwaitedBarrier, late.barrier_site)) return;
    const std::vector<SourceLocation>& sites = wave.launch->program.sites;
    const std::uint64_t address = std::max(access.address(lane), late.access.address(earlier_lane));
    const std::string earlier = fmt::format(
        "the {} at {}, {}", verb_of(late.access.kind), sites[late.access.op->site].text(),
        ThreadPosition{wave.block, late.wave, earlier_lane}.text());
    const std::string place = describe_place(*access.region, address);
    if (!late.is_harmless) {
      throw Fault("race",
                  fmt::format("{}, races at {} with this {} (no wait or fence completes it before "
                              "the barrier at {})",
                              earlier, place, describe_access(access.kind, access.size),
                              sites[late.barrier_site].text()),
                  wave, op.site, lane, position_in(*access.region, address));
    }
    warn(*wave.launch,
         Fault(kUnwaitedBarrier,
               fmt::format("no wait or fence completes {}, before this barrier, after which the {} "
                           "at {} meets it at {}",
                           earlier, verb_of(access.kind), sites[op.site].text(), place),
               wave, late.barrier_site, lane, position_in(*access.region, address))
             .diagnostic());
  }

  const Config& config_;
  bool enabled_ = false;
  std::vector<std::optional<bool>> used_;  ///< What `is_used_in_block` said, by `Op::shortcut`.
  std::array<Counters, kMaxWaves> counters_;
  std::vector<Late> arriving_;  ///< At the barrier that the block is gathering at.
  std::vector<Late> late_;      ///< At the last one.
};

const CheckerRegistration<WaitChecker> kWaitChecker("waits", 11);

}  // namespace
}  // namespace wavecheck::emulator
