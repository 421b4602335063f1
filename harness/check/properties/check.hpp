// Runs the properties on one case.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/case/verdict.hpp"
#include "harness/check/execution.hpp"

namespace wavecheck {

/// Checks a settled case, forward and then backward, up to its first failure. An empty `selected`
/// means every property. `announce` hears of each before it runs, so that a crash can be placed.
Verdict check_case(const Bench& bench, const Operator& op, const Case& subject,
                   const std::vector<std::string>& selected,
                   const std::function<void(const std::string&, Pass)>& announce);

}  // namespace wavecheck
