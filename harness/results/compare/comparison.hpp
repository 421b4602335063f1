// Two runs, matched case by case. docs/reference/compare.md states the rules.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/results/compare/timings.hpp"
#include "harness/results/journal/journal.hpp"

namespace wavecheck {

/// The cases of one operator on one device that fail, or failed, in one way and share one fate.
struct FailureGroup {
  enum class Fate : std::uint8_t {
    added,  ///< A regression.
    waived,
    fixed,
    unchanged,
    borderline,  ///< A cliff in one run alone, by no more than a clock's noise.
    worse,       ///< A regression: the same failure as before, but far more of it.
    unlisted,    ///< Of the old run, in cases that the new run's release list or searches lack.
  };
  static bool is_regression(Fate fate) { return fate == Fate::added || fate == Fate::worse; }

  Fate fate = Fate::added;
  std::string op;
  std::string device;
  std::string property;
  std::string kind;
  std::string waiver = {};  ///< Its source and reason.
  std::uint64_t cases = 0;
  Tally before = {};  ///< Of added, worse and waived ones: what the cases did in the old run.
  std::string message = {};  ///< Of the first case.
  std::string replay = {};
  bool flaky = false;
};

/// Cases that the old run checked and the new one did not, or not wholly.
struct Loss {
  std::string op;
  std::string device;
  std::string what;  ///< "skipped", "missing", "gradient did not run".
  std::string reason;
  std::uint64_t cases = 0;
  std::uint64_t had_failed = 0;  ///< How many of them hide a failure of the old run.
  std::string first = {};        ///< A seed or a file.
};

/// A waiver that has expired, or that was given to the comparison and covers nothing.
struct StaleWaiver {
  Waiver waiver;
  bool expired = false;
  std::uint64_t cases = 0;  ///< The new run's failures that it speaks of.
};

struct RunComparison {
  Report before;
  Report after;
  double threshold = 0;
  std::uint64_t common = 0;  ///< Cases that both runs have.
  std::vector<std::string> differences = {};
  std::vector<std::string> warnings = {};
  std::vector<FailureGroup> failures = {};
  std::vector<Loss> losses = {};
  std::vector<TimedPass> timings = {};  ///< The slowest first.
  std::vector<StaleWaiver> stale_waivers = {};
  /// What keeps the comparison from being a pass even with no regression, a line each.
  std::vector<std::string> unchecked = {};

  [[nodiscard]] std::vector<FailureGroup> failures_that_are(FailureGroup::Fate fate) const;
  [[nodiscard]] std::vector<TimedPass> timings_that_are(TimedPass::Call call) const;
  [[nodiscard]] bool has_regression() const;
  /// No pass can be called slower, for the noise, but on the whole they are past the threshold.
  [[nodiscard]] bool is_undecided() const;
  [[nodiscard]] Status status() const;
  /// The geometric mean of new over old. 1 if there are no timings.
  [[nodiscard]] double mean_ratio() const;
};

struct RunSource {
  std::string name;  ///< For messages.
  /// As `read_run`. The old run may be read twice, which spares holding its messages.
  std::function<StoredRun(const EntryVisitor&)> read;
};

struct CompareOptions {
  double threshold = 0.1;            ///< The share by which a pass may be slower.
  std::vector<Waiver> waivers = {};  ///< Besides the new run's own.
  std::string day = {};              ///< By which they all expire, as YYYY-MM-DD.
};

/// Throws Unavailable for an incomplete run or a lone shard, and UsageError if the runs have no
/// case in common.
RunComparison compare_runs(const RunSource& before, const RunSource& after,
                           const CompareOptions& options);

/// For the terminal. It lists every regression, and the first few of all else.
std::string comparison_text(const RunComparison& comparison);

/// A pull request's test plan and result, well within the 65,536 characters that GitHub takes.
/// `command` is the one that made the comparison.
std::string comparison_markdown(const RunComparison& comparison, const std::string& command);

}  // namespace wavecheck
