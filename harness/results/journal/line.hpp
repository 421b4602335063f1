// The lines of journal.jsonl. docs/reference/journal.md describes the format.
#pragma once

#include <string>
#include <variant>

#include "harness/base/fields.hpp"
#include "harness/base/source_blocks.hpp"
#include "harness/case/search_result.hpp"
#include "harness/results/journal/entry.hpp"
#include "harness/results/journal/examination.hpp"

namespace wavecheck {

/// Keys and kinds of line may be added under one format. Raise it, and migrate older journals in
/// `decode_plan` and `decode_line`, when one goes or changes its meaning.
inline constexpr int kJournalFormat = 1;

/// A command takes up the run, which is unfinished until the next Ending.
struct Opening {
  Invocation invocation;
  std::string libtorch = {};
  std::vector<DeviceRecord> devices = {};

  WAVECHECK_FIELDS(invocation, libtorch, devices)
};

/// Since the one before.
struct Spent {
  double seconds = 0;
  std::uint64_t workers_killed = 0;

  WAVECHECK_FIELDS(seconds, workers_killed)
};

struct Ending {
  std::string trouble = {};  ///< Why it ended early, if it did.

  WAVECHECK_FIELDS(trouble)
};

/// The kernels' blocks that a device has loaded or reached.
struct Blocks {
  std::string device;
  emulator::BlockNews news = {};

  static void fields(auto& self, auto&& field) {
    field("device", self.device);
    emulator::BlockNews::fields(self.news, field);
  }
};

/// A search for thresholds has ended. Its cases are still to be checked.
struct Searched {
  std::uint64_t number = 0;  ///< In the unsharded run. The lanes take turns.
  SearchResult result = {};

  [[nodiscard]] std::size_t lane(const Plan& plan) const { return number % plan.lanes.size(); }
  /// Their places come after those of any schedule.
  [[nodiscard]] std::vector<Task> tasks(const Plan& plan) const;

  static void fields(auto& self, auto&& field) {
    field("number", self.number);
    SearchResult::fields(self.result, field);
  }
};

/// The kernels that emulated devices have loaded, or that cases have launched there.
struct Kernels {
  KernelNews news = {};

  static void fields(auto& self, auto&& field) { KernelNews::fields(self.news, field); }
};

/// Any but the first, which is the plan. A later examination of a case replaces an earlier one.
using Line =
    std::variant<Entry, Opening, Build, Spent, Examination, Ending, Blocks, Searched, Kernels>;

// With no line break.
std::string encode_plan(const Plan& plan);
std::string encode_line(const Plan& plan, const Line& line);

// These throw UsageError.
Plan decode_plan(const std::string& text);
/// Nothing for a kind of line that a later release added.
std::optional<Line> decode_line(const Plan& plan, const std::string& text);

}  // namespace wavecheck
