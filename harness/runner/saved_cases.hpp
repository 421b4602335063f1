// The case files that a run starts with.
#pragma once

#include "harness/runner/run_options.hpp"

namespace wavecheck {

struct CaseFile {
  std::string path;
  SavedCase saved;

  /// Whether runs use it on this lane.
  [[nodiscard]] bool is_for(const Lane& lane) const;
};

/// The .json files of the tier's fixtures and of the saved folders, each folder's sorted by name.
/// Throws UsageError for one that is no case.
std::vector<CaseFile> read_saved_cases(const Installation& installation, const RunOptions& options);

/// The file's case as the worker settles it. A UsageError names the file.
Case admitted(Worker& worker, const CaseFile& file);

}  // namespace wavecheck
