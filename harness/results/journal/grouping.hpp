// The rules by which failures become findings. A plan says which its run followed, since a journal
// holds only the trials that its own rules asked for. docs/reference/findings.md describes today's.
#pragma once

#include "harness/results/journal/diagnose.hpp"

namespace wavecheck {

/// First it tells apart the failures that look alike, by the changes that cure them. Then it joins
/// those that look different, where there is evidence that they have one cause.
std::vector<Cause> group_by_evidence(const Plan& plan, const std::vector<Symptom>& symptoms,
                                     Examiner& examiner);

/// Version 1: two failures in one pass have the same cause if what cures the first also cures the
/// second. Where nothing cures the first, they have it if they look alike.
std::vector<Cause> group_by_cures(const Plan& plan, const std::vector<Symptom>& symptoms,
                                  Examiner& examiner);

/// The cause that `example` stands for, with no case put down to it yet.
Cause cause_from(const Plan& plan, const Entry& example, const Shrunk& shrunk, Examiner& examiner);
void put_down_to(Finding& finding, const Plan& plan, const Entry& example);

}  // namespace wavecheck
