// The cases that a timed one should cost about as much as.
#pragma once

#include <vector>

#include "harness/case/signature.hpp"

namespace wavecheck {

/// Whether it says which extents it has in production. If not, what other case should cost the
/// same cannot be told.
bool declares_typical_extents(const Signature& signature);

/// One neighbour of each kind that the case has, chosen by its schedule seed: a tensor in another
/// layout, an extent changed by one, work traded between two extents, and another value of an
/// attribute that should not matter.
std::vector<Case> neighbours_of(const Signature& signature, const Case& subject);

}  // namespace wavecheck
