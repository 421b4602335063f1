#include "harness/results/report/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <sstream>

#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/case/token.hpp"
#include "harness/results/report/forms.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// More than the reports of a run of every operator take.
constexpr std::uintmax_t kReservedBytes = 8 << 20;

struct Form {
  const char* file;
  std::string (*text)(const Report&);
};

constexpr auto kForms = std::to_array<Form>({
    {kReportFile, report_json},
    {"junit.xml", junit_xml},
    {"summary.md", summary_markdown},
    {"report.html", report_html},
});

/// A subfolder may be a link to another disk.
void move_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (!error) return;
  fs::copy_file(from, to);
  fs::remove(from);
}

bool holds(const fs::path& file, const std::string& text) {
  std::ostringstream held;
  if (std::error_code error; fs::file_size(file, error) == text.size())
    held << std::ifstream(file, std::ios::binary).rdbuf();
  return held.str() == text;
}

std::string case_file_of(SavedCase saved, const std::string& message) {
  saved.note = message;
  return case_file_text(saved);
}

}  // namespace

std::system_error cannot_write(const fs::path& file, int number) {
  return {number, std::generic_category(), "cannot write " + printable(file.string())};
}

void write_file(const fs::path& file, const std::string& text) {
  const fs::path partial = file.string() + ".partial";
  std::FILE* stream = std::fopen(partial.c_str(), "wbe");
  if (stream == nullptr) throw cannot_write(file, errno);
  int error = std::fwrite(text.data(), 1, text.size(), stream) == text.size() ? 0 : errno;
  if (std::fclose(stream) != 0) error = errno;
  if (error == 0 && std::rename(partial.c_str(), file.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(partial.c_str());
  throw cannot_write(file, error);
}

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), R_OK | W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw UsageError(fmt::format("cannot write to the folder '{}': {}", printable(folder.string()),
                                 error.message()));
  }
}

std::string file_stem(const SavedCase& failure) {
  constexpr std::size_t kLongestName = 100;
  std::string stem = fmt::format("{}-{}", failure.subject.op.substr(0, kLongestName), failure.kind);
  const auto is_odd = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(stem, is_odd, '_');
  if (stem[0] == '.' || stem[0] == '-') stem[0] = '_';
  return stem;
}

ReportFolder::ReportFolder(fs::path path) : path_(std::move(path)) {
  prepare_folder(path_);
  lock_ = Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), path_.c_str());
  // Some network file systems have no locks, and a run goes on without.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format(
        "another wavecheck is writing to '{}'; each run and each shard needs a folder of its own",
        printable(path_.string())));
  }
  for (std::string& file : own_case_files(path_)) case_files_.insert(std::move(file));
}

fs::path ReportFolder::tensors_folder() const {
  fs::create_directory(path_ / kTensorsFolder);
  return path_ / kTensorsFolder;
}

bool ReportFolder::is_spared(const fs::path& path) const {
  return std::ranges::any_of(spared_, [&](const fs::path& spared) {
    std::error_code error;
    return fs::equivalent(path, spared, error);
  });
}

void ReportFolder::set_aside_earlier_run() {
  std::vector<std::string> files = own_run_files(path_);
  case_files_.clear();
  std::erase_if(files, [&](const fs::path& file) {
    return file.has_parent_path() &&
           (is_spared(path_ / file) || is_spared(path_ / file.parent_path()));
  });
  fs::path earlier = path_ / "earlier-1";
  for (int number = 2; fs::exists(fs::symlink_status(earlier)); ++number)
    earlier = path_ / fmt::format("earlier-{}", number);
  for (const fs::path file : files) {
    fs::create_directories((earlier / file).parent_path());
    move_file(path_ / file, earlier / file);
    if (file.has_parent_path()) rmdir((path_ / file.parent_path()).c_str());  // Only if empty.
  }
  require_room_for_reports();
}

void ReportFolder::require_room_for(const std::string& name) const {
  const fs::path file = path_ / name;
  std::error_code error;
  if (!fs::exists(file, error) || is_own_file(path_, name)) return;
  const bool is_for_folder = name == kCasesFolder || name == kTensorsFolder;
  if (is_for_folder ? fs::is_directory(file, error) : fs::file_size(file, error) == 0) return;
  throw UsageError(fmt::format(
      "'{}' is in the way, and wavecheck did not write it; move it, or use another folder",
      printable(file.string())));
}

void ReportFolder::require_room_for_reports() const {
  for (const Form& form : kForms) require_room_for(form.file);
  for (const char* name : {kJournalFile, kCasesFolder, kTensorsFolder}) require_room_for(name);
}

void ReportFolder::reserve_room() {
  // A file with no name, which goes with the process however that ends.
  const int file = open(path_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  room_ = Descriptor(file, "open");
  std::error_code error;
  const std::uintmax_t bytes = std::min(kReservedBytes, fs::space(path_, error).available / 2);
  if (fallocate(file, 0, 0, static_cast<off_t>(bytes)) != 0) release_room();
}

void ReportFolder::write_reports(const Report& report) const {
  for (const Form& form : kForms) write_file(path_ / form.file, form.text(report));
  if (report.block_coverage)
    write_file(path_ / kCoverageFile, lcov_tracefile(*report.block_coverage));
}

void ReportFolder::write(const Report& report) {
  write_reports(report);
  if (is_spared(path_ / kCasesFolder)) return;
  std::map<std::string, int> numbers;
  for (const Finding& finding : report.findings) {
    fs::create_directory(path_ / kCasesFolder);
    const std::string stem = file_stem(finding.saved);
    const std::string text = case_file_of(finding.saved, finding.message);
    const auto next = [&] {
      return fmt::format("{}/{}-{}.json", kCasesFolder, stem, ++numbers[stem]);
    };
    std::string file = next();
    while (fs::exists(path_ / file) && !case_files_.contains(file) && !holds(path_ / file, text))
      file = next();
    write_file(path_ / file, text);
    case_files_.insert(file);
  }
}

std::size_t keep_findings(const Report& report, const fs::path& folder) {
  std::size_t added = 0;
  const auto keep = [&](const SavedCase& saved, const std::string& message) {
    // Named for the case alone: a saved case runs on every device.
    const fs::path file = folder / fmt::format("{}-{:012x}.json", file_stem(saved),
                                               hash_text(encode_token({saved.subject})) >> 16U);
    if (fs::exists(file)) return;
    write_file(file, case_file_of(saved, message));
    ++added;
  };
  for (const Finding& finding : report.findings) {
    if (!finding.files.empty()) continue;
    keep(finding.saved, finding.message);
    for (const Variant& variant : finding.variants) keep(variant.saved, variant.message);
  }
  return added;
}

}  // namespace wavecheck
