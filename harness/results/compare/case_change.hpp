// What became of one case between two runs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/case/verdict.hpp"
#include "harness/results/journal/plan.hpp"

namespace wavecheck {

/// What a comparison needs of an old verdict. A million cases have a few hundred of these.
struct PastVerdict {
  explicit PastVerdict(const Verdict& verdict);

  Outcome outcome;
  std::map<std::string, Outcome> properties;
  std::vector<std::string> left_out;
  std::string property;
  std::string kind;
  Pass pass;

  auto operator<=>(const PastVerdict&) const = default;
};

/// Messages and sites have no part in it: they change with any edit of the target.
bool fails_as_before(const PastVerdict& was, const Verdict& now);

/// Whether the check that failed has run again, and passed.
bool is_fixed(const PastVerdict& was, const Verdict& now, const Plan& plan);

/// What a case that fails `now` did in the old run, in a few words. Null if that run lacks it.
std::string history_of(const PastVerdict* was, const Verdict& now);

struct LostCheck {
  std::string what;
  std::string reason;
  bool hides_failure = false;
  bool is_inconclusive = false;
};

/// What was checked and no longer is. `plan` is the new run's. What a failure cut short is not
/// among them, since the failure is reported.
std::vector<LostCheck> lost_checks(const PastVerdict& was, const Verdict& now, const Plan& plan);

}  // namespace wavecheck
