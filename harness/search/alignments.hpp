// The things in a case whose alignment a target may look at.
#pragma once

#include "harness/search/sweep.hpp"

namespace wavecheck {

struct Alignment {
  std::string name;
  /// Makes its number, a power of two, the greatest that divides the thing.
  Sweep::Set set;
  std::int64_t most = 0;
};

/// Of each extent in elements, and in bytes of each tensor's address and of the pitch of its rows.
std::vector<Alignment> alignments_of(const Space& space, const Case& subject);

}  // namespace wavecheck
