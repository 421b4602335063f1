// How wrong a result was, to tell a failure that is as before from one that is far worse.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/case/verdict.hpp"
#include "harness/results/journal/plan.hpp"

namespace wavecheck {

struct Severity {
  std::string tensor;
  std::uint64_t wrong = 0;
  std::uint64_t elements = 0;
  /// Among the wrong ones. An older journal may tell only of the first, so there are two bounds.
  std::uint64_t fewest_nans = 0;
  std::uint64_t most_nans = 0;
  std::string first = {};  ///< The first wrong element, as in y[3,0].
  bool first_is_nan = false;
  double first_error = 0;  ///< 0 unless it is a number with a tolerance.
};

/// It is read from the message, which is all that a journal of any release has. Nothing for a
/// failure that is not one of wrong elements.
std::optional<Severity> severity_of(const Verdict& verdict, const Plan& plan);

/// In what way one case's failure is far worse `now`, in a few words. Empty if it is not.
std::string how_much_worse(const Severity& was, const Severity& now);

}  // namespace wavecheck
