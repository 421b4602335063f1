// Runs a launch, in full or as a sample of its blocks.
#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <vector>

#include "harness/emulator/execution/schedule.hpp"
#include "harness/emulator/runtime/machine.hpp"

namespace wavecheck::emulator {
namespace {

/// The elements of lazy memory that one block of a sampled launch may touch: some seconds' worth.
/// A kernel with few blocks may give each a billion.
constexpr std::uint64_t kBlockBudget = std::uint64_t{1} << 24;
/// A wave's access costs no less than this many elements, and so do this many bytes of new pages.
constexpr std::uint64_t kLeastCost = 16;

/// A sampled launch cannot go on, and what it has stored may not be final.
class OnlyValidated : public std::runtime_error {
 public:
  explicit OnlyValidated(const std::string& why) : std::runtime_error("only validated: " + why) {}
};

/// Fills lazy allocations just before they are touched, and records the stores to them.
class LazyMemory final : public Observer {
 public:
  LazyMemory(Observers& observers, bool sampled) : observers_(observers), sampled_(sampled) {
    observers_.add(*this);
  }
  ~LazyMemory() override { observers_.remove(*this); }

  [[nodiscard]] std::vector<Event> events() const override {
    return {Event::kBlock, Event::kMemory};
  }

  /// Whether the blocks that have run took as much as one may.
  [[nodiscard]] bool has_had_enough() const { return spent_ > kBlockBudget; }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override { spent_before_ = spent_; }

  void on_memory(const Wave& /*wave*/, const Op& /*op*/, const MemoryAccess& access) override {
    if (access.region->space != Space::kGlobal) return;
    const auto& allocation = static_cast<const Allocation&>(*access.region);
    if (allocation.incomplete && access.kind != AccessKind::kWrite) {
      throw OnlyValidated("it reads " +
                          (allocation.label.empty() ? "an allocation" : allocation.label) +
                          ", which sampled work left incomplete");
    }
    if (!allocation.lazy) return;
    if (sampled_) spend(access);
    const auto touch = [&](std::uint64_t address, std::uint64_t size) {
      const std::uint64_t offset = address - allocation.address;
      allocation.lazy->touch(offset, size);
      if (access.kind != AccessKind::kRead) allocation.lazy->record_store(offset, size);
    };
    if (access.contiguous) {
      touch(access.lowest, access.highest - access.lowest + access.size);
    } else {
      for_each_lane(access.lanes, [&](int lane) { touch(access.address(lane), access.size); });
    }
  }

 private:
  void spend(const MemoryAccess& access) {
    const auto lanes = static_cast<std::uint64_t>(std::popcount(access.lanes));
    const std::uint64_t reach =
        std::min(access.highest - access.lowest, lanes * LazyContents::kPageBytes);
    spent_ += std::max({kLeastCost, lanes, reach / kLeastCost});
    if (spent_ - spent_before_ > kBlockBudget) throw OnlyValidated("one block has too much to do");
  }

  Observers& observers_;
  bool sampled_;
  std::uint64_t spent_ = 0;
  std::uint64_t spent_before_ = 0;  ///< The block that is running.
};

/// Skipped blocks may have been meant to overwrite what was stored before, so that is no longer
/// known to be final.
void forget_stores(const std::vector<Allocation*>& outputs) {
  for (Allocation* output : outputs) {
    if (output->lazy) output->lazy->forget_stores();
  }
}

}  // namespace

void Machine::run_launch(Dispatch& dispatch, bool sampled, LaunchRecord& record) {
  record.coverage = Coverage::kFull;
  std::optional<LazyMemory> lazy_memory;
  if (sampled || memory.has_lazy_contents()) lazy_memory.emplace(observers, sampled);
  Executor executor(dispatch, memory, observers, workspace);
  const auto run_block = [&](Dim3 block) { executor.run_block(block); };
  // As on a GPU, a block may count on the lower ones having started.
  const bool in_order = dispatch.program->waits_for == Scope::kDevice;
  const std::uint64_t seed = in_order ? 0 : dispatch.schedule_seed;
  std::vector<Dim3> sample;
  if (sampled) {
    sample =
        in_order ? first_blocks(dispatch.grid) : sample_blocks(dispatch.grid, dispatch.block, seed);
  }

  try {
    if (sample.empty()) {
      for_each_block(dispatch.grid, seed, run_block);
    } else {
      forget_stores(executor.outputs());
      for (const Dim3 block : sample) {
        if (!lazy_memory->has_had_enough()) run_block(block);
      }
      if (!executor.try_to_end_blocks())
        throw OnlyValidated("a block waits for one that is left out");
    }
    executor.finish();
    if (!sample.empty()) record.coverage = Coverage::kSampled;
  } catch (const OnlyValidated& stop) {
    record.coverage = Coverage::kValidatedOnly;
    record.note.append(record.note.empty() ? "" : "; ").append(stop.what());
    forget_stores(executor.outputs());
  }
  if (record.coverage != Coverage::kFull) {
    for (Allocation* output : executor.outputs()) output->incomplete = true;
  }
}

}  // namespace wavecheck::emulator
