// What --max-extent and --max-rank do to the cases of an operator.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// The signature to draw from under `cap`. Its cases are all inside the contract of `signature`:
/// where that demands more than the cap allows, the contract wins.
Signature capped(Signature signature, const Cap& cap);

}  // namespace wavecheck
