// Tells the files that wavecheck wrote into a folder from the user's, which may have the same
// names. It goes by their contents, so it holds for a folder that was copied, or written by any
// release. scripts/clear-out-folder does the same, where there may be no program.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace wavecheck {

inline constexpr const char* kReportFile = "report.json";
inline constexpr const char* kFaultsFile = "faults.json";
inline constexpr const char* kJournalFile = "journal.jsonl";
inline constexpr const char* kCoverageFile = "coverage.info";
inline constexpr const char* kCasesFolder = "cases";
inline constexpr const char* kTensorsFolder = "tensors";

/// Whether wavecheck wrote the file, which is a report, a journal or a tracefile by its name.
bool is_own_file(const std::filesystem::path& folder, const std::string& name);

/// The case files of the findings in the folder's report. Paths are relative to `folder`.
std::vector<std::string> own_case_files(const std::filesystem::path& folder);

/// All the files of the run in the folder, each before those that vouch for it.
std::vector<std::string> own_run_files(const std::filesystem::path& folder);

}  // namespace wavecheck
