// A stand-in for a hand-written test, against which the planted faults measure the properties. It
// is the same for every operator: two round dense shapes in the usual dtypes, normal data, default
// options, the gradient of a sum loss, and a flat tolerance.
#pragma once

#include <vector>

#include "harness/case/verdict.hpp"
#include "harness/check/execution.hpp"

namespace wavecheck {

std::vector<Case> conventional_cases(const Signature& signature);

/// Runs them forward and backward, up to the first failure.
Verdict check_conventionally(Bench bench, const Operator& op);

}  // namespace wavecheck
