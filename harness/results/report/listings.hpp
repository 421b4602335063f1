// What the forms of a report list alike, each in the order in which it is shown.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/results/report/report.hpp"

namespace wavecheck {

/// Findings that differ only in their device.
using Twins = std::vector<const Finding*>;
std::vector<Twins> twins_of(const Report& report);

/// "case 3", "shrunk in 7 steps".
std::vector<std::string> provenance_of(const Finding& finding);

struct Reason {
  std::string text;
  std::uint64_t cases = 0;
  std::set<std::string> ops = {};
};
/// Those of one tally, over all results. The commonest comes first.
std::vector<Reason> reasons_of(const Report& report, Tally Result::* tally);

struct UncheckedGroup {
  Unchecked gap;
  std::string where;  ///< "roll, rope and 3 more on cpu".
};
/// Operators that lack the same thing share one. Those that make the run incomplete come first.
std::vector<UncheckedGroup> unchecked_groups(const Report& report);

/// "gradients, sampled cases". Empty if nothing is listed.
std::string unchecked_in_brief(const Report& report);

/// Those that someone should act on come first, and the idle ones last.
std::vector<WaiverUse> waivers_by_urgency(const Report& report);

/// Its case for people, a line at a time.
std::vector<std::string> description_of(const Finding& finding);

/// The first tests in which a command of `exec` met it. Empty if there are none.
std::string tests_text(const Finding& finding);

}  // namespace wavecheck
