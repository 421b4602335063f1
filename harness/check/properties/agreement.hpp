// The two comparisons that several properties share.
#pragma once

#include <string>

#include "harness/check/trial.hpp"

namespace wavecheck {

/// Holds the pass's results to the reference: shape, dtype, promised strides and values.
Outcome agrees_with_reference(Trial& trial, Pass pass);
/// The same for one of them.
Outcome result_agrees_with_reference(Trial& trial, Pass pass, const ResultParameter& parameter);

/// Holds the trial's own run to `other`, which had the same values: bit for bit if the target says
/// it is bit-exact, and otherwise within the bound of each. `context` leads the message. With
/// `matches`, only those elements are compared. It is skipped where the runs may choose
/// differently.
Outcome require_agreement(Trial& trial, Pass pass, Execution& other, const std::string& kind,
                          const std::string& context,
                          const std::map<std::string, Rebatched::Match>* matches = nullptr);

}  // namespace wavecheck
