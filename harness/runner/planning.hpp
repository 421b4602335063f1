// From a run's options, and what its target turns out to have, to its plan.
#pragma once

#include "harness/runner/saved_cases.hpp"

namespace wavecheck {

/// `worker` is on any of `devices`. Throws UsageError or Unavailable.
Plan make_plan(const RunOptions& options, const std::vector<DeviceRecord>& devices,
               std::vector<CaseFile> files, Worker& worker);

}  // namespace wavecheck
