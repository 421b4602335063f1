// The cheapest call of a target that shows what it launches.
#pragma once

#include "harness/check/execution.hpp"
#include "harness/search/footprint.hpp"

namespace wavecheck {

/// Calls each pass of a settled case, with no poison and no checkers. The device must be a
/// LaunchRecording. Unless the depth is whole, floating inputs get no values, so that a probe takes
/// about as long at any size.
Footprint probe_target(const Bench& bench, const Signature& signature, Case subject, Depth depth);

}  // namespace wavecheck
