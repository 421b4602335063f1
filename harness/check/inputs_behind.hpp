// The input values that a finding shows beside its first wrong element.
#pragma once

#include <string>

#include "harness/check/trial.hpp"

namespace wavecheck {

/// A line for each input of the pass, each after a line break: the values along one axis, at the
/// coordinates that the input shares with the element `at` of the result.
std::string inputs_behind(const Trial& trial, Pass pass, const ResultParameter& result,
                          const Integers& at);

}  // namespace wavecheck
