// The threads of a block must pass as many barriers as each other, or have left. The hardware only
// counts waves, so it lets through what CUDA would hang on, and what does not order what its author
// meant.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"

namespace wavecheck::emulator {
namespace {

constexpr const char* kDivergentBarrier = "divergent-barrier";
constexpr const char* kStaggeredBarrier = "staggered-barrier";

bool writes(const Op& op) {
  return op.row().writes_memory();
}

/// The last block of the outermost loop around block `at`, or `at` if there is none.
std::uint32_t end_of_loops(const Program& program, std::uint32_t at) {
  const auto returns = [&](const Exit& exit) { return exit.target <= at; };
  auto latch = static_cast<std::uint32_t>(program.blocks.size() - 1);
  while (latch > at && std::ranges::none_of(program.blocks[latch].exits, returns)) --latch;
  return latch;
}

/// Finds a whole wave that went past a barrier and wrote, in code that the others run after it.
class SkippingWaves {
 public:
  void begin_launch(const Program& program) {
    blocks_ = program.blocks.size();
    if (skips_.size() >= blocks_) return;
    skips_.resize(blocks_);
    visits_.resize(blocks_ * kMaxWaves);
  }

  void begin_block() { first_round_ = ++round_; }

  void visit(const Wave& wave) {
    if (const Skip& skip = skips_[wave.position]; skip.round >= first_round_) report(wave, skip);
    Path& path = paths_[wave.index];
    if (path.round != round_) path = {round_, wave.position, false};
    path.earliest = std::min(path.earliest, wave.position);
    visits_[(wave.index * blocks_) + wave.position] = {round_, path.earliest,
                                                       first_lane(wave.active)};
  }

  void arrive(const Wave& wave) { paths_[wave.index].arrived = true; }

  void release(const Program& program, const BasicBlock& barrier) {
    for (int wave = 0; wave < kMaxWaves; ++wave) {
      if (paths_[wave].round == round_ && !paths_[wave].arrived) note_skips(program, barrier, wave);
    }
    ++round_;
  }

 private:
  /// A wave's way from the last barrier on.
  struct Path {
    std::uint64_t round = 0;
    std::uint32_t earliest = 0;  ///< The first of its basic blocks, in the program's order.
    bool arrived = false;
  };
  struct Visit {
    std::uint64_t round = 0;
    std::uint32_t earliest = 0;  ///< Of the path until then.
    int lane = 0;
  };
  struct Skip {
    std::uint64_t round = 0;
    std::uint32_t barrier_site = 0;
    std::uint32_t write_site = 0;
    int wave = 0;
    int lane = 0;
  };

  void note_skips(const Program& program, const BasicBlock& barrier, int wave) {
    const auto from = static_cast<std::uint32_t>(&barrier - program.blocks.data());
    const std::uint32_t loops_end = end_of_loops(program, from);
    for (std::uint32_t at = from + 1; at < blocks_; ++at) {
      const Visit& visit = visits_[(wave * blocks_) + at];
      // The rest of a loop's turn comes before the barrier of the next one.
      if (visit.round != round_ || (visit.earliest > from && at <= loops_end)) continue;
      const auto write = std::ranges::find_if(program.blocks[at].ops, writes);
      if (write == program.blocks[at].ops.end()) continue;
      skips_[at] = {round_, barrier.site, write->site, wave, visit.lane};
    }
  }

  [[noreturn, gnu::noinline]] static void report(const Wave& wave, const Skip& skip) {
    throw Fault(kDivergentBarrier,
                fmt::format("a wave goes on to the write at {}, {}, without the barrier that "
                            "another reached",
                            wave.launch->program.sites[skip.write_site].text(),
                            ThreadPosition{wave.block, skip.wave, skip.lane}.text()),
                wave, skip.barrier_site, first_lane(wave.active));
  }

  std::size_t blocks_ = 0;
  std::uint64_t round_ = 0;  ///< It moves on at each block and barrier, so nothing needs clearing.
  std::uint64_t first_round_ = 0;  ///< Of the block.
  std::array<Path, kMaxWaves> paths_ = {};
  std::vector<Visit> visits_;  ///< For each wave and basic block.
  std::vector<Skip> skips_;    ///< For each basic block.
};

class BarrierChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kLandmark, Event::kBarrier};
  }
  std::unique_ptr<Observer> split() override { return std::make_unique<BarrierChecker>(); }

  [[nodiscard]] bool watches(const Launch& launch) const override {
    return launch.program.has_barrier;
  }

  void on_launch_begin(const Launch& launch) override { skipping_.begin_launch(launch.program); }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override {
    first_.reset();
    arrived_ = 0;
    stagger_.reset();
    absences_.clear();
    skipping_.begin_block();
  }

  void on_block_end(const Launch& launch) override {
    if (stagger_ && stagger_->warning) warn(launch, *stagger_->warning);
  }

  Resumption on_block_suspend(const Launch& /*launch*/) override {
    return [this, saved = std::tuple(first_, arrived_, stagger_, absences_, skipping_)] {
      std::tie(first_, arrived_, stagger_, absences_, skipping_) = saved;
    };
  }

  void on_barrier(const Wave& wave, const BasicBlock& at) override {
    const int lane = first_lane(wave.active);
    if (!first_) first_ = {&at, {wave.block, wave.index, lane}};
    if (first_->at != &at) note_stagger(wave, at);
    arrived_ |= 1U << wave.index;
    skipping_.arrive(wave);
    LaneMask absent = wave.live & ~wave.active;
    for (const Absence& absence : absences_) {
      if (absence.wave == wave.index) absent &= ~absence.lanes;
    }
    if (absent == 0) return;
    absences_.push_back({&at, wave.index, absent, 0});
    wave.shows_blocks = true;
  }

  void on_barrier_release(const Launch& launch) override {
    const std::uint32_t arrived = std::exchange(arrived_, 0);
    if (stagger_ && stagger_->waves == 0) stagger_->waves = arrived;
    if (stagger_ && stagger_->waves != arrived) throw Fault(stagger_->fault);
    if (first_) skipping_.release(launch.program, *first_->at);
    first_.reset();
  }

  void on_basic_block(const Wave& wave, const BasicBlock& block) override {
    if (!wave.launch->program.has_barrier) return;
    skipping_.visit(wave);
    for (Absence& absence : absences_) {
      if (absence.wave == wave.index) follow(absence, wave, block);
    }
  }

 private:
  struct Arrival {
    const BasicBlock* at = nullptr;
    ThreadPosition thread;
  };

  /// Waves have met at different barriers. That is a schedule if all of them pass as many, and a
  /// slip if one finishes while others wait.
  struct Stagger {
    Diagnostic fault;
    std::uint32_t waves = 0;  ///< A bit for each that was at that meeting, once it is over.
    /// The language wants all threads at one `__syncthreads`, and says nothing of a bare barrier.
    std::optional<Diagnostic> warning = std::nullopt;
  };

  /// Unfinished lanes that a barrier went without. They may be on their way out, and do work of
  /// their own on it, but not take part in what the others do next.
  struct Absence {
    const BasicBlock* from = nullptr;
    int wave = 0;
    LaneMask lanes = 0;
    LaneMask rejoined = 0;  ///< Those that have run along with other lanes since.
  };

  [[gnu::noinline]] void note_stagger(const Wave& wave, const BasicBlock& at) {
    const BasicBlock& other = *first_->at;
    if (!stagger_) {
      const Fault fault(
          kDivergentBarrier,
          fmt::format("a wave waits at the barrier at {}, {}, and another at {}, and they do not "
                      "pass as many",
                      wave.launch->program.sites[other.site].text(), first_->thread.text(),
                      other.site == at.site ? "another turn or copy of that barrier"
                                            : "a different barrier"),
          wave, at.site, first_lane(wave.active));
      stagger_ = Stagger{fault.diagnostic()};
    }
    // Triton staggers its barriers on purpose, and only for the chips on which that works.
    if (!stagger_->warning && !wave.launch->program.has_tiles &&
        at.barrier == BarrierKind::kFenced && other.barrier == BarrierKind::kFenced) {
      // Which wave comes first must not make two causes of one.
      const auto [earlier, later] = std::minmax(at.site, other.site);
      stagger_->warning =
          Fault(kStaggeredBarrier,
                "waves meet although some are at this barrier and some at that at " +
                    wave.launch->program.sites[earlier].text(),
                wave, later, first_lane(wave.active))
              .diagnostic();
    }
  }

  static void follow(Absence& absence, const Wave& wave, const BasicBlock& block) {
    const LaneMask here = wave.active & absence.lanes;
    if (here == 0) return;
    if (here != wave.active) absence.rejoined |= here;
    if (block.ends_in_barrier) report(absence, wave, here, "the barrier", block.site);
    const auto write = std::ranges::find_if(block.ops, writes);
    if (write != block.ops.end() && (here & absence.rejoined) != 0) {
      report(absence, wave, here & absence.rejoined, "the write", write->site);
    }
  }

  [[noreturn]] static void report(const Absence& absence, const Wave& wave, LaneMask lanes,
                                  const char* deed, std::uint32_t site) {
    throw Fault(kDivergentBarrier,
                fmt::format("a lane goes on to {} at {} without the barrier that the rest of its "
                            "wave reached",
                            deed, wave.launch->program.sites[site].text()),
                wave, absence.from->site, first_lane(lanes));
  }

  std::optional<Arrival> first_;  ///< Since the last release.
  std::uint32_t arrived_ = 0;     ///< A bit for each wave, likewise.
  std::optional<Stagger> stagger_;
  std::vector<Absence> absences_;
  SkippingWaves skipping_;
};

const CheckerRegistration<BarrierChecker> kBarrierChecker("barriers", 6);

}  // namespace
}  // namespace wavecheck::emulator
