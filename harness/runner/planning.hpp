// From a run's options, its case files and what its target turns out to have, to its plan.
#pragma once

#include "harness/runner/run_options.hpp"

namespace wavecheck {

struct CaseFile {
  std::string path;
  SavedCase saved;
};

/// The .json files of the tier's fixtures and of the saved folders, each folder's sorted by name.
/// Throws UsageError for one that is no case.
std::vector<CaseFile> read_saved_cases(const Installation& installation, const RunOptions& options);

/// The file's case as the worker settles it. A UsageError names the file.
Case admitted(Worker& worker, const CaseFile& file);

/// `worker` is on any of `devices`. Throws UsageError or Unavailable.
Plan make_plan(const RunOptions& options, const std::vector<DeviceRecord>& devices,
               std::vector<CaseFile> files, Worker& worker);

}  // namespace wavecheck
