#include "harness/report/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>

#include "harness/case/case_file.hpp"
#include "harness/case/hash.hpp"
#include "harness/case/names.hpp"
#include "harness/case/token.hpp"
#include "harness/report/html.hpp"
#include "harness/report/json.hpp"
#include "harness/report/junit.hpp"
#include "harness/report/lcov.hpp"
#include "harness/report/summary.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCasesFolder = "cases";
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

std::system_error cannot_write(const fs::path& file, int number) {
  return {number, std::generic_category(), "cannot write " + printable(file.string())};
}

std::string case_file_of(const Finding& finding) {
  SavedCase saved = finding.saved;
  saved.note = finding.message;
  return case_file_text(saved);
}

}  // namespace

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
}

fs::path ReportFolder::tensors_folder() const {
  fs::create_directory(path_ / kTensorsFolder);
  return path_ / kTensorsFolder;
}

void ReportFolder::set_aside(const std::vector<std::string>& files,
                             const std::vector<std::string>& with_them) {
  const auto is_there = [&](const std::string& name) { return fs::exists(path_ / name); };
  if (std::ranges::none_of(files, is_there)) return;
  int number = 1;
  while (is_there(fmt::format("earlier-{}", number))) ++number;
  earlier_ = path_ / fmt::format("earlier-{}", number);
  fs::create_directory(*earlier_);
  for (const auto& names : {with_them, files}) {
    for (const std::string& name : names) {
      if (is_there(name)) fs::rename(path_ / name, *earlier_ / name);
    }
  }
}

void ReportFolder::set_aside_earlier_run() {
  std::vector<std::string> files;
  files.reserve(kForms.size() + 1);
  for (const Form& form : kForms) files.emplace_back(form.file);
  files.emplace_back(kJournalFile);
  set_aside(files, {kCasesFolder, kTensorsFolder, kCoverageFile, "compare.md"});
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

void ReportFolder::release_room() {
  room_ = {};
}

void ReportFolder::write_reports(const Report& report) const {
  for (const Form& form : kForms) write_file(path_ / form.file, form.text(report));
  if (report.block_coverage)
    write_file(path_ / kCoverageFile, lcov_tracefile(*report.block_coverage));
}

void ReportFolder::write(const Report& report) const {
  write_reports(report);
  std::map<std::string, int> numbers;
  for (const Finding& finding : report.findings) {
    fs::create_directory(path_ / kCasesFolder);
    const std::string stem = file_stem(finding.saved);
    write_file(path_ / kCasesFolder / fmt::format("{}-{}.json", stem, ++numbers[stem]),
               case_file_of(finding));
  }
}

void ReportFolder::write(const FaultsReport& report) {
  set_aside({kFaultsFile}, {});
  write_file(path_ / kFaultsFile, faults_json(report));
}

std::size_t keep_findings(const Report& report, const fs::path& folder) {
  std::size_t added = 0;
  for (const Finding& finding : report.findings) {
    if (!finding.files.empty()) continue;
    // Named for the case alone: a saved case runs on every device.
    const fs::path file =
        folder / fmt::format("{}-{:012x}.json", file_stem(finding.saved),
                             hash_text(encode_token({finding.saved.subject})) >> 16U);
    if (fs::exists(file)) continue;
    write_file(file, case_file_of(finding));
    ++added;
  }
  return added;
}

}  // namespace wavecheck
