// From a run's options, and what its target turns out to have, to its plan.
#pragma once

#include "harness/runner/saved_cases.hpp"

namespace wavecheck {

/// `worker` is on any of `devices`. Throws UsageError or Unavailable.
Plan make_plan(const RunOptions& options, const std::vector<DeviceRecord>& devices,
               std::vector<CaseFile> files, Worker& worker);

/// The options that give this plan again, but for its saved cases.
RunOptions options_of(const Plan& plan);

}  // namespace wavecheck
