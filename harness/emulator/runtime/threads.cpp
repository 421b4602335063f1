#include "harness/emulator/runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "harness/emulator/memory/page_locks.hpp"
#include "harness/emulator/memory/sparse_array.hpp"

namespace wavecheck::emulator {
namespace {

/// What global memory held before the threads stored to it.
class Undo {
 public:
  static constexpr std::uint64_t kPageBytes = 4096;

  struct Pages {
    const Region& region;
    SparseArray<std::uint8_t> is_saved{(region.size / kPageBytes) + 1};
    PageLocks locks = {};
  };
  struct Saved {
    std::span<std::byte> bytes;
    std::vector<std::byte> held;  ///< Over and over.
  };

  Pages& of(const Region& region) {
    const std::scoped_lock lock(mutex_);
    return allocations_.try_emplace(region.serial, region).first->second;
  }

  /// Adds the page to `saved`, unless some thread has it.
  static void save(Pages& pages, std::uint64_t page, std::vector<Saved>& saved) {
    const std::atomic_ref is_saved(pages.is_saved[page]);
    if (is_saved.load(std::memory_order_acquire) != 0) return;
    const std::scoped_lock lock(pages.locks[page]);
    if (is_saved != 0) return;
    const std::span bytes(pages.region.data + (page * kPageBytes),
                          std::min(kPageBytes, pages.region.size - (page * kPageBytes)));
    // As a rule it is a fresh result, which repeats its first few bytes.
    const std::size_t period = std::min(sizeof(std::uint64_t), bytes.size());
    const bool repeats =
        std::memcmp(bytes.data(), bytes.data() + period, bytes.size() - period) == 0;
    saved.push_back({bytes, {bytes.data(), bytes.data() + (repeats ? period : bytes.size())}});
    is_saved.store(1, std::memory_order_release);
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, Pages> allocations_;  ///< By serial.
};

/// The last observer of each thread.
class Undoer final : public Observer {
 public:
  explicit Undoer(Undo& undo) : undo_(undo) {}

  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }

  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& access) override {
    return stores(access) ? std::nullopt : std::optional(kEverywhere);
  }

  void on_memory(const Wave& /*wave*/, const Op& /*op*/, const MemoryAccess& access) override {
    if (!stores(access)) return;
    const Region& region = *access.region;
    Undo::Pages*& pages = known_[region.serial];
    if (pages == nullptr) pages = &undo_.of(region);
    const std::uint64_t first = (access.lowest - region.address) / Undo::kPageBytes;
    if ((access.highest + access.size - 1 - region.address) / Undo::kPageBytes == first) {
      Undo::save(*pages, first, saved_);
      return;
    }
    access.for_each_line(-region.address, [&](std::uint64_t line, std::uint64_t /*bits*/) {
      Undo::save(*pages, line * kLineBytes / Undo::kPageBytes, saved_);
    });
  }

  void on_warning(const Diagnostic& /*warning*/) override { throw NotInParts(); }

  void restore() const {
    for (const auto& [bytes, held] : saved_) {
      for (std::size_t at = 0; at < bytes.size(); at += held.size())
        std::memcpy(&bytes[at], held.data(), std::min(held.size(), bytes.size() - at));
    }
  }

 private:
  static bool stores(const MemoryAccess& access) {
    return access.kind != AccessKind::kRead && access.region->space == Space::kGlobal;
  }

  Undo& undo_;
  std::map<std::uint64_t, Undo::Pages*> known_;
  std::vector<Undo::Saved> saved_;
};

/// False if what a block does, or what it is seen to do, may depend on the order of the blocks.
bool may_run_in_parts(const Program& program) {
  const auto is_ordered = [](const Op& op) {
    return op.code == Opcode::kClock || op.code == Opcode::kPrint;
  };
  return !program.has_lost_bet && program.waits_for != Scope::kDevice &&
         std::ranges::none_of(program.blocks, [&](const BasicBlock& block) {
           return std::ranges::any_of(block.ops, is_ordered);
         });
}

class Bet {
 public:
  Bet(Dispatch& dispatch, const Launch& launch) : dispatch_(dispatch), launch_(launch) {}

  /// Runs the blocks from run number `first` on. False, with all as it was, if it cannot.
  bool run(const BlockOrder& order, std::uint64_t first, int threads) {
    for (int i = 0; i < threads; ++i) {
      if (!split(parts_.emplace_back(undo_))) return false;
    }
    next_ = first;
    {
      std::vector<std::jthread> others;
      try {
        for (int i = 1; i < threads; ++i)
          others.emplace_back([this, i, &order] { work(parts_[i], order); });
      } catch (const std::system_error&) {
        is_lost_ = true;
      }
      work(parts_.front(), order);
    }
    if (!is_lost_ && join()) return true;
    for (const Part& part : parts_) part.undoer.restore();
    launch_.program.has_lost_bet = true;
    return false;
  }

 private:
  struct Part {
    explicit Part(Undo& undo) : undoer(undo) {}

    std::map<Observer*, std::unique_ptr<Observer>> of;  ///< By the observer that was split.
    Undoer undoer;
    Observers observers;
    Workspace workspace;
  };

  bool split(Part& part) const {
    for (Observer* whole : launch_.observers.all()) {
      if (whole->events().empty()) continue;
      const auto& own = part.of[whole] = whole->split();
      if (!own) return false;
      part.observers.add(*own);
    }
    part.observers.add(part.undoer);
    return true;
  }

  void work(Part& part, const BlockOrder& order) {
    try {
      Executor executor(dispatch_, launch_.memory, part.observers, part.workspace);
      executor.launch().warned = launch_.warned;
      for (std::uint64_t run = next_++; run < order.runs(); run = next_++) {
        order.visit_run(run, [&](const Turn& turn) {
          if (is_lost_) throw NotInParts();
          executor.run_block(turn);
        });
      }
    } catch (const std::exception&) {
      is_lost_ = true;
    }
  }

  bool join() {
    std::map<Observer*, std::vector<Observer*>> all;
    for (const Part& part : parts_) {
      for (const auto& [whole, own] : part.of) all[whole].push_back(own.get());
    }
    for (const auto& [whole, own] : all) {
      if (!whole->can_join(own)) return false;
    }
    for (const auto& [whole, own] : all) whole->join(own);
    return true;
  }

  Dispatch& dispatch_;
  const Launch& launch_;
  Undo undo_;
  std::deque<Part> parts_;
  std::atomic<std::uint64_t> next_ = 0;  ///< The first run that no thread has taken.
  std::atomic<bool> is_lost_ = false;
};

}  // namespace

void run_blocks(Executor& executor, Dispatch& dispatch, const BlockOrder& order, int threads) {
  // About a millisecond's worth, which tells whether ten times as much is left.
  constexpr std::uint64_t kTrialEffort = std::uint64_t{1} << 17;
  constexpr std::uint64_t kWorthwhileEffort = 10 * kTrialEffort;
  bool may_bet = threads > 1 && !dispatch.is_plain;
  std::uint64_t effort = 0;
  for (std::uint64_t run = 0; run < order.runs(); ++run) {
    if (may_bet && effort > kTrialEffort) {
      may_bet = false;
      const std::uint64_t left = order.runs() - run;
      if (left > 1 && effort / run * left > kWorthwhileEffort &&
          may_run_in_parts(*dispatch.program) &&
          Bet(dispatch, executor.launch())
              .run(order, run, static_cast<int>(std::min<std::uint64_t>(threads, left)))) {
        return;
      }
    }
    order.visit_run(run, [&](const Turn& turn) {
      executor.run_block(turn);
      effort += executor.launch().effort;
    });
  }
}

}  // namespace wavecheck::emulator
