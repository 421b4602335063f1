// The cases that a timed one should cost about as much as.
#pragma once

#include <string>
#include <vector>

#include "harness/case/signature.hpp"

namespace wavecheck {

/// One neighbour of each kind that the case has, chosen by its schedule seed: a tensor in another
/// layout, an extent changed by one, work traded between two extents, and another value of an
/// attribute that should not matter.
std::vector<Case> neighbours_of(const Signature& signature, const Case& subject);

}  // namespace wavecheck
