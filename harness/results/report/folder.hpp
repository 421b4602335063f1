// The folder that a command writes its reports to. docs/reference/reports.md lists the files.
#pragma once

#include <filesystem>
#include <set>

#include "harness/base/descriptor.hpp"
#include "harness/results/report/own_files.hpp"
#include "harness/results/report/report.hpp"

namespace wavecheck {

/// `number` is an errno.
std::system_error cannot_write(const std::filesystem::path& file, int number);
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

  /// These files, and those in these folders, are the user's: nothing is moved out of them, and no
  /// case file is written among them.
  void spare(std::vector<std::filesystem::path> paths) { spared_ = std::move(paths); }
  /// Throws UsageError if writing a file of this name would replace one of the user's.
  void require_room_for(const std::string& name) const;
  /// The same for every file that a run always writes.
  void require_room_for_reports() const;
  /// Moves the files of an earlier run, and no others, to a subfolder, and then requires that room.
  void set_aside_earlier_run();

  /// Takes some of the disk until `release_room`, so that a full one still has room for reports.
  void reserve_room();
  void release_room() { room_ = {}; }

  /// The reports, in every form.
  void write_reports(const Report& report) const;
  /// The same, and a case file for each finding.
  void write(const Report& report);

 private:
  [[nodiscard]] bool is_spared(const std::filesystem::path& path) const;

  std::filesystem::path path_;
  Descriptor lock_;
  std::vector<std::filesystem::path> spared_;
  std::set<std::string> case_files_;  ///< Those of this run, which may be written again.
  Descriptor room_;
};

/// Adds a case file to `folder` for each finding that did not come from a saved case, and is not
/// there yet. Returns how many it added.
std::size_t keep_findings(const Report& report, const std::filesystem::path& folder);

}  // namespace wavecheck
