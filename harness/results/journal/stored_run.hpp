// A run, read back from its folder. It needs no worker and no device.
#pragma once

#include <filesystem>
#include <functional>

#include "harness/results/journal/entry.hpp"

namespace wavecheck {

struct StoredRun {
  Plan plan;
  Report report;
};

using EntryVisitor = std::function<void(const Plan&, const Entry&)>;

/// `folder` is that of a run, a shard or a merge; its report.json stands for it too. `visit` gets
/// each case once, in no fixed order. Throws UsageError if there is no journal, or a damaged one.
StoredRun read_run(const std::filesystem::path& folder, const EntryVisitor& visit = {});

}  // namespace wavecheck
