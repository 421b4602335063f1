// From the failing cases of one operator on one device to a finding for each cause.
//
// Two failures in one pass have the same cause if what cures the first, such as a dense
// gradient, also cures the second. Where nothing cures the first, they have it if they look alike.
#pragma once

#include <vector>

#include "harness/runner/shrink_loop.hpp"

namespace wavecheck {

struct FailedCase {
  Origin origin;
  Case subject;
  Verdict verdict;
};

/// Failures that look alike: they have one property, pass, kind and site.
struct Symptom {
  std::vector<FailedCase> examples;  ///< The first few, and every saved case.
  std::uint64_t cases = 0;
};

std::vector<Finding> diagnose(Worker& worker, const std::vector<Symptom>& symptoms,
                              int shrink_budget);

/// The finding for one case, whose failure `shrunk` has made simpler.
Finding finding_from(const Shrunk& shrunk, const Origin& origin, const Setup& setup);

}  // namespace wavecheck
