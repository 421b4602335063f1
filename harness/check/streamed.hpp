// Checking a result that is too large to hold, against values computed from the index.
#pragma once

#include "harness/check/compare.hpp"
#include "harness/check/trial.hpp"

namespace wavecheck {

/// What an input of a streamed case holds.
Contents streamed_contents(const Trial& trial, Pass pass, const TensorSpec& tensor);

/// The same for all of them, with what is needed of each where the case is held.
Supply supply_for(const Trial& trial, Pass pass);

/// Compares every element of a full case's result, and of a sampled case's what its blocks wrote
/// or, if it is held, some windows. Returns whether that took in the result's last element, which a
/// 32-bit count would never reach.
bool compare_streamed(const Trial& trial, Pass pass, const Execution& run,
                      const ResultParameter& parameter, Comparison& comparison);

}  // namespace wavecheck
