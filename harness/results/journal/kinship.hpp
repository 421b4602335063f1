// Whether two shrunk failures have one cause. In doubt they do not: a finding too many costs a
// minute, and one too few hides a fault.
#pragma once

#include <vector>

#include "harness/results/journal/entry.hpp"
#include "harness/results/journal/examination.hpp"

namespace wavecheck {

/// The failures of one symptom that shrink to cases with the same cures.
struct Strain {
  Shrunk shrunk;
  std::vector<const Entry*> examples = {};  ///< The first is the one that was shrunk.
  std::uint64_t cases = 0;
  std::vector<Looks> turns_into = {};  ///< What every one of the examples does.
};

/// A dtype or values that only one of them needs besides do not set them apart.
bool have_same_cures(const Shrunk& a, const Shrunk& b);

/// Whether `root` needs some layout, and `effect` needs that too.
bool needs_the_layout_of(const Shrunk& effect, const Shrunk& root);

/// Whether `effect` is how the fault of `root` shows where luck or a wide bound lets it by.
bool follows_from(const Strain& effect, const Strain& root);

bool have_one_cause(const Strain& a, const Strain& b);

}  // namespace wavecheck
