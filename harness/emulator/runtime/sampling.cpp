// Runs a launch, in full or as a sample of its blocks.
#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/emulator/execution/schedule.hpp"
#include "harness/emulator/runtime/machine.hpp"
#include "harness/emulator/runtime/store_reach.hpp"
#include "harness/emulator/runtime/threads.hpp"

namespace wavecheck::emulator {
namespace {

/// The elements of lazy memory that one block of a sampled launch may touch: some seconds' worth.
/// A kernel with few blocks may give each a billion.
constexpr std::uint64_t kBlockBudget = std::uint64_t{1} << 24;
/// A wave's access costs no less than this many elements, and so do this many bytes of new pages.
constexpr std::uint64_t kLeastCost = 16;
/// A smaller allocation is read again and again, at no such cost.
constexpr std::uint64_t kLeastCostlyBytes = std::uint64_t{1} << 20;
/// The same budget for a block that computes more than it touches, in operations of one wave.
constexpr std::uint64_t kOperationBudget = std::uint64_t{1} << 23;

/// They hold the last element of any dtype.
constexpr std::uint64_t kEndBytes = 16;
/// Blocks that run after the sample, because they may store an allocation's end, unless the whole
/// launch is little work.
constexpr std::uint64_t kMostSuspects = 16;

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
    return {Event::kBlock, Event::kBasicBlock, Event::kMemory};
  }

  /// Whether the blocks that have run took as much as one may.
  [[nodiscard]] bool has_had_enough() const {
    return spent_ > kBlockBudget || operations_ > kOperationBudget;
  }
  /// Whether `times` as much as the blocks have done would still be little.
  [[nodiscard]] bool could_do(std::uint64_t times) const {
    constexpr std::uint64_t kLittle = 4;
    return times <=
           std::min(kBlockBudget / (spent_ + 1), kOperationBudget / (operations_ + 1)) / kLittle;
  }
  /// Gives further blocks a budget of their own.
  void start_afresh() { spent_ = operations_ = 0; }

  /// From now on blocks are left out, so what an atomic leaves is not final.
  void expect_a_part() { is_part_ = true; }
  [[nodiscard]] const std::vector<LazyContents*>& updated() const { return updated_; }
  [[nodiscard]] const Launch& launch() const { return *launch_; }

  void on_launch_begin(const Launch& launch) override { launch_ = &launch; }

  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override {
    spent_before_ = spent_;
    operations_before_ = operations_;
  }

  void on_basic_block(const Wave& /*wave*/, const BasicBlock& block) override {
    operations_ += sampled_ ? block.ops.size() : 0;
    if (operations_ - operations_before_ > kOperationBudget)
      throw OnlyValidated("one block has too much to do");
  }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& access) override {
    if (access.region->space == Space::kGlobal) return std::nullopt;
    return kEverywhere;
  }

  void on_memory(const Wave& /*wave*/, const Op& /*op*/, const MemoryAccess& access) override {
    if (access.region->space != Space::kGlobal) return;
    const auto& allocation = static_cast<const Allocation&>(*access.region);
    if (sampled_ && allocation.incomplete && access.kind != AccessKind::kWrite) {
      throw OnlyValidated("it reads " +
                          (allocation.label.empty() ? "an allocation" : allocation.label) +
                          ", which sampled work left incomplete");
    }
    if (!allocation.lazy) return;
    if (sampled_ && allocation.size > kLeastCostlyBytes) spend(access);
    if (is_part_ && access.kind == AccessKind::kReadWrite)
      add_once(updated_, allocation.lazy.get());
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
  std::uint64_t operations_ = 0;
  std::uint64_t operations_before_ = 0;
  bool is_part_ = false;
  std::vector<LazyContents*> updated_;  ///< By atomics, in a part of a launch.
  const Launch* launch_ = nullptr;
};

/// Skipped blocks may have been meant to overwrite what was stored before, so that is no longer
/// known to be final.
void forget_stores(const std::vector<Allocation*>& outputs) {
  for (Allocation* output : outputs) {
    if (output->lazy) output->lazy->forget_stores();
  }
}

bool has_stored_end(const Allocation& allocation) {
  const std::vector<WrittenRange> stores = allocation.lazy->stores();
  return !stores.empty() && stores.back().offset + stores.back().size == allocation.size;
}

/// Those whose last bytes no block that was left out so far would have changed.
std::vector<Allocation*> with_final_ends(std::vector<Allocation*> outputs) {
  std::erase_if(outputs, [](const Allocation* output) {
    return !output->lazy || (output->incomplete && !has_stored_end(*output));
  });
  return outputs;
}

/// Halves the grid until it has found the blocks that may store the end of `output`, and has `run`
/// run each that has not. `run` returns false if that is too much. Returns whether it got through
/// them all, and none stored the last byte.
bool run_blocks_for_end(StoreReach& reach, Dim3 grid, const Allocation& output,
                        const std::function<bool(Dim3)>& run) {
  std::vector<BlockBox> boxes{BlockBox::of(grid)};
  while (!boxes.empty()) {
    const BlockBox box = boxes.back();
    boxes.pop_back();
    if (!reach.may_store_to_end(box, output, kEndBytes)) continue;
    if (box.is_one_block()) {
      if (!run({box.first[0], box.first[1], box.first[2]})) return false;
      if (has_stored_end(output)) return false;
      continue;
    }
    std::ranges::copy(box.halves(), std::back_inserter(boxes));
  }
  return true;
}

/// Of the `outputs` whose ends the blocks that are `done` did not store, those for which no other
/// block will either. It runs the few that might.
std::vector<Allocation*> settle_ends(std::vector<Allocation*> outputs,
                                     const std::vector<Dim3>& done, Executor& executor,
                                     LazyMemory& lazy_memory, const Workspace& workspace) {
  std::erase_if(outputs, [](const Allocation* output) { return has_stored_end(*output); });
  if (outputs.empty()) return {};
  const Launch& launch = lazy_memory.launch();
  StoreReach reach(launch, workspace.registers);
  const std::uint64_t blocks = launch.grid.volume();
  const std::uint64_t most = lazy_memory.could_do(blocks / done.size()) ? blocks : kMostSuspects;
  lazy_memory.start_afresh();
  std::uint64_t suspects = 0;
  std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> ran;
  for (const Dim3 block : done) ran.emplace(block.x, block.y, block.z);
  const auto run = [&](Dim3 block) {
    if (ran.contains({block.x, block.y, block.z})) return true;
    if (++suspects > most || lazy_memory.has_had_enough()) return false;
    ran.emplace(block.x, block.y, block.z);
    executor.run_block(block);
    return true;
  };
  std::erase_if(outputs, [&](const Allocation* output) {
    return !run_blocks_for_end(reach, launch.grid, *output, run);
  });
  return outputs;
}

}  // namespace

void Machine::run_launch(Dispatch& dispatch, bool sampled, LaunchRecord& record) {
  record.coverage = Coverage::kFull;
  std::optional<LazyMemory> lazy_memory;
  if (sampled || memory.has_lazy_contents()) lazy_memory.emplace(observers, sampled);
  Executor executor(dispatch, memory, observers, workspace);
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
      // Only the checker of races can tell that threads have not met in memory.
      const int threads = contains(checker_names, "races") ? config.threads : 1;
      run_blocks(executor, dispatch, BlockOrder(dispatch.grid, seed), threads);
    } else {
      std::vector<Allocation*> settled = with_final_ends(executor.outputs());
      forget_stores(executor.outputs());
      lazy_memory->expect_a_part();
      std::vector<Dim3> done;
      for (const Dim3 block : sample) {
        if (!lazy_memory->has_had_enough()) executor.run_block(done.emplace_back(block));
      }
      if (!executor.try_to_end_blocks())
        throw OnlyValidated("a block waits for one that is left out");
      if (in_order) {
        // Under a lock, a block that was left out may update what another has stored.
        forget_stores(executor.outputs());
        settled.clear();
      }
      settled = settle_ends(std::move(settled), done, executor, *lazy_memory, workspace);
      for (LazyContents* contents : lazy_memory->updated()) contents->forget_stores();
      for (Allocation* output : settled) {
        const std::uint64_t bytes = std::min(kEndBytes, output->size);
        output->lazy->record_store(output->size - bytes, bytes);
      }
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
