// The folder that a command writes its reports to. docs/reports.md lists the files.
#pragma once

#include <filesystem>
#include <optional>

#include "harness/case/descriptor.hpp"
#include "harness/report/faults.hpp"
#include "harness/report/report.hpp"

namespace wavecheck {

inline constexpr const char* kReportFile = "report.json";
inline constexpr const char* kFaultsFile = "faults.json";
inline constexpr const char* kJournalFile = "journal.jsonl";
inline constexpr const char* kCoverageFile = "coverage.info";
inline constexpr const char* kTensorsFolder = "tensors";

/// A reader sees the whole file or none of it. Throws std::system_error.
void write_file(const std::filesystem::path& file, const std::string& text);

/// Makes the folder if it is missing. Throws UsageError if it cannot be written to.
void prepare_folder(const std::filesystem::path& folder);

/// "rope-mismatch": a stem for the files of a finding, whatever its operator is called.
std::string file_stem(const SavedCase& failure);

/// The calls that write throw std::system_error.
class ReportFolder {
 public:
  /// Holds the folder against other commands. Throws UsageError if that fails or the path is bad,
  /// so that it costs no work.
  explicit ReportFolder(std::filesystem::path path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// It is made if it is missing.
  [[nodiscard]] std::filesystem::path tensors_folder() const;

  /// Moves an earlier run's files to a subfolder, so that none is overwritten.
  void set_aside_earlier_run();
  /// Where an earlier run's files were moved to, if there were any.
  [[nodiscard]] const std::optional<std::filesystem::path>& earlier() const { return earlier_; }

  /// Takes some of the disk until `release_room`, so that a full one still has room for reports.
  void reserve_room();
  void release_room();

  /// The reports, in every form.
  void write_reports(const Report& report) const;
  /// The same, and a case file for each finding.
  void write(const Report& report) const;
  /// It sets an earlier faults.json aside itself.
  void write(const FaultsReport& report);

 private:
  void set_aside(const std::vector<std::string>& files, const std::vector<std::string>& with_them);

  std::filesystem::path path_;
  Descriptor lock_;
  std::optional<std::filesystem::path> earlier_;
  Descriptor room_;
};

/// Adds a case file to `folder` for each finding that did not come from a saved case, and is not
/// there yet. Returns how many it added.
std::size_t keep_findings(const Report& report, const std::filesystem::path& folder);

}  // namespace wavecheck
