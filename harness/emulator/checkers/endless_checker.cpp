// A block that runs on and on without reaching new memory.
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/cost/index_set.hpp"
#include "harness/emulator/effort.hpp"

namespace wavecheck::emulator {
namespace {

/// The operations that a block's waves may run in all after it last reached new global memory.
/// About a second's worth, which shrinking can afford to repeat.
constexpr std::uint64_t kIdleBudget = std::uint64_t{1} << 26;
/// More for each line that it has reached, since quadratic work passes over its data many times.
constexpr std::uint64_t kBudgetPerLine = std::uint64_t{1} << 14;
/// A loop that counts towards a bound does end, so it gets most of the time that a case has.
constexpr std::uint64_t kBudgetsOfACount = 8;
constexpr std::uint64_t kReachedLineBytes = 64;

class EndlessChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kLongBlock};
  }
  std::unique_ptr<Observer> split() override { return std::make_unique<EndlessChecker>(); }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override {
    if (spent_ != 0) {
      lines_.clear();
      positions_ = {};
    }
    spent_ = progress_at_ = 0;
    budget_ = kIdleBudget;
    loop_.reset();
  }

  /// Blocks that take turns spend one budget, so that they are stopped as soon as a single one.
  Resumption on_block_suspend(const Launch& /*launch*/) override {
    return [this, positions = std::exchange(positions_, {})] { positions_ = positions; };
  }

  void on_basic_block(const Wave& wave, const BasicBlock& /*block*/) override {
    spent_ = wave.launch->effort;
    watch(wave);
  }

  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override {
    spent_ = wave.launch->effort;
    if (access.region->space != Space::kGlobal) return;
    if (is_one_run(op, access)) {
      reach(access.lowest, access.highest - access.lowest + access.size);
    } else {
      for_each_lane(access.lanes, [&](int lane) { reach(access.address(lane), access.size); });
    }
  }

 private:
  struct Loop {
    std::uint32_t header = 0;
    std::uint32_t latch = 0;
    const Wave* wave = nullptr;
    int lane = 0;
  };

  void reach(std::uint64_t address, std::uint64_t size) {
    const std::uint64_t added =
        lines_.insert(address / kReachedLineBytes, (address + size - 1) / kReachedLineBytes);
    if (added == 0) return;
    budget_ += added * kBudgetPerLine;
    progress_at_ = spent_;
    loop_.reset();
  }

  /// Blames the outermost loop that still turns in the second half of the budget.
  void watch(const Wave& wave) {
    const std::uint32_t from = std::exchange(positions_[wave.index], wave.position);
    const std::uint64_t idle = spent_ - progress_at_;
    const bool turned = wave.position != 0 && wave.position <= from;
    if (!turned || idle <= budget_ / 2) return;
    if (!loop_ || wave.position < loop_->header) {
      loop_ = {wave.position, from, &wave, first_lane(wave.active)};
    }
    const BasicBlock& latch = wave.launch->program.blocks[loop_->latch];
    const std::uint64_t allowed = latch.counts ? kBudgetsOfACount * budget_ : budget_;
    if (idle <= allowed) return;
    throw Fault(
        "endless",
        fmt::format("a loop {}: its block ran {} operations and reached no new memory",
                    latch.yields ? "waits for a store that no running block makes" : "does not end",
                    allowed),
        *loop_->wave, latch.site, loop_->lane);
  }

  std::uint64_t spent_ = 0;
  std::uint64_t progress_at_ = 0;  ///< What was spent when the last new line was reached.
  std::uint64_t budget_ = kIdleBudget;
  IndexSet lines_;
  std::array<std::uint32_t, kMaxWaves> positions_ = {};  ///< The basic block that each ran last.
  std::optional<Loop> loop_;
};

const CheckerRegistration<EndlessChecker> kEndlessChecker("endless", 8);

}  // namespace
}  // namespace wavecheck::emulator
