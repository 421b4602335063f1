// Checking a result that is too large to hold, against values computed from the index.
#pragma once

#include "harness/check/compare.hpp"
#include "harness/check/trial.hpp"

namespace wavecheck {

/// Compares every element of a full case's result, or what a sampled case's blocks wrote.
/// Returns whether that took in the result's last element, which a 32-bit count would never reach.
bool compare_streamed(const Trial& trial, Pass pass, const Execution& run,
                      const ResultParameter& parameter, Comparison& comparison);

}  // namespace wavecheck
