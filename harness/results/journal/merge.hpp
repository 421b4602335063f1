// Joins the shards of a run. It needs no worker and no device.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/results/report/folder.hpp"

namespace wavecheck {

/// Throws UsageError, naming the folders, unless they hold each shard of one run once. Otherwise
/// `out` gets a journal and the findings' tensors, as if one run had made them. The report is
/// incomplete if a shard is.
Report merge(const std::vector<std::filesystem::path>& folders, ReportFolder& out,
             const Invocation& invocation);

}  // namespace wavecheck
