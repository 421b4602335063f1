#pragma once

#include "harness/check/execution.hpp"

namespace wavecheck {

/// Calls the target on a small case of each dtype, in both passes, so that what it compiles on
/// first use is compiled. What comes of the calls is left for the checks to find. Returns
/// whether the device saw a launch.
bool warm(const Bench& bench, const Operator& op);

}  // namespace wavecheck
