// Adds up cases into a comparison's groups. Each keeps its first case in the run's order, whatever
// order they arrive in.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "harness/results/compare/case_change.hpp"
#include "harness/results/compare/comparison.hpp"

namespace wavecheck {

/// The failures of one run.
class FailureGroups {
 public:
  /// `waiver` and `before` may be empty: see FailureGroup.
  void add(FailureGroup::Fate fate, const Plan& plan, const Entry& entry,
           const std::string& waiver = {}, const std::string& before = {});
  /// Appends them to `groups`, with what the run's findings tell of them.
  void finish(const StoredRun& run, std::vector<FailureGroup>& groups) const;

 private:
  struct Members {
    Entry first;
    Tally before = {};
    std::vector<std::uint64_t> origins = {};  ///< Hashes of their names.
  };
  /// The fate, lane, property, kind and waiver.
  using Key = std::tuple<FailureGroup::Fate, std::size_t, std::string, std::string, std::string>;
  std::map<Key, Members> groups_;
};

class Losses {
 public:
  void add(const Plan& plan, const Task& task, const LostCheck& lost);
  /// Those that hide failures come first, and then the largest.
  [[nodiscard]] std::vector<Loss> finish() const;

 private:
  struct Members {
    Loss loss;
    std::uint64_t place = 0;
  };
  /// By operator, device and what was lost, and then by reason.
  std::map<std::tuple<std::string, std::string, std::string>, std::map<std::string, Members>>
      losses_;
};

}  // namespace wavecheck
