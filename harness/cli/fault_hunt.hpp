// Measures the harness: the quick tier's generated cases against each planted fault, beside a
// conventional test, with the unpatched target as the control.
#pragma once

#include "harness/results/report/faults.hpp"
#include "harness/runner/run.hpp"

namespace wavecheck {

/// Enough to bring a case down to a few elements, and a fraction of what a finding gets in a run.
inline constexpr int kFaultShrinkBudget = 120;

struct FaultsOptions {
  std::vector<std::string> faults = {};   ///< Globs. None means all.
  std::vector<std::string> devices = {};  ///< None means the default ones.
  std::string limits = {};
  std::uint64_t seed = 0;
  std::uint64_t cases = kQuickCases;  ///< At most, for each fault and device.
  int jobs = 1;
  Seconds timeout = kDefaultTimeout;
  int shrink_budget = kFaultShrinkBudget;
};

/// Throws UsageError or Unavailable before the first case. Later trouble is in the report.
FaultsReport run_faults(const Installation& installation, const FaultsOptions& options,
                        RunListener& listener);

}  // namespace wavecheck
