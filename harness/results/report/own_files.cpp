#include "harness/results/report/own_files.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <string_view>

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kOpeningBytes = 4096;

struct Mark {
  const char* file;
  const char* opening;  ///< A glob.
};

constexpr const char* kJsonOpening = R"({*"format": *"wavecheck": "*)";
constexpr auto kFileMarks = std::to_array<Mark>({
    {"compare.md", "## Test plan*"},
    {"summary.md", "## wavecheck on *"},
    {"junit.xml", R"(<?xml*<testsuites name="wavecheck *)"},
    {"report.html", "<!DOCTYPE html>* wavecheck</title>*"},
    {kReportFile, kJsonOpening},
    {kJournalFile, R"({"format":*,"plan":*)"},
    {kFaultsFile, kJsonOpening},
});

bool is_file(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error);
}

std::string opening_of(const fs::path& file) {
  std::string text(kOpeningBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(text.data(), std::ssize(text));
  text.resize(stream.gcount());
  return text;
}

/// What follows `key` in each line that has it, up to the next `end` if one is given.
std::set<std::string> values_in(const fs::path& file, std::string_view key, char end = '\n') {
  std::set<std::string> values;
  std::ifstream stream(file, std::ios::binary);
  for (std::string line; std::getline(stream, line);) {
    const std::size_t place = line.find(key);
    if (place == std::string::npos) continue;
    const std::size_t start = place + key.size();
    if (line.ends_with(',')) line.pop_back();
    values.insert(line.substr(start, line.find(end, start) - start));
  }
  return values;
}

/// Whether the name ends as ReportFolder ends those of its case files. A kept one ends in a hash.
bool is_numbered(std::string_view name, const std::string& kind) {
  constexpr std::size_t kMostDigits = 6;
  if (!name.ends_with(".json")) return false;
  name.remove_suffix(std::string_view(".json").size());
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  return stem < name.size() && name.size() - stem <= kMostDigits &&
         name.substr(0, stem).ends_with("-" + kind + "-");
}

std::vector<std::string> own_tensor_files(const fs::path& folder) {
  std::set<std::string> names;
  // A shard keeps more tensors than its report names, and a replay has no journal.
  if (is_own_file(folder, kJournalFile))
    names = values_in(folder / kJournalFile, R"("file":"tensors/)", '"');
  if (is_own_file(folder, kReportFile))
    names.merge(values_in(folder / kReportFile, R"("file": "tensors/)", '"'));
  std::vector<std::string> files;
  for (const std::string& name : names) {
    const fs::path file = fs::path(kTensorsFolder) / name;
    if (name.find('/') == std::string::npos && name.ends_with(".safetensors") &&
        is_file(folder / file))
      files.push_back(file);
  }
  return files;
}

}  // namespace

bool is_own_file(const fs::path& folder, const std::string& name) {
  if (!is_file(folder / name)) return false;
  if (name == kCoverageFile) {  // A tracefile does not say who wrote it.
    if (!is_own_file(folder, kJournalFile)) return false;
    std::string plan;
    std::ifstream journal(folder / kJournalFile, std::ios::binary);
    std::getline(journal, plan);
    return plan.find(R"("coverage":true)") != std::string::npos;
  }
  const auto* mark = std::ranges::find(kFileMarks, name, &Mark::file);
  return mark != kFileMarks.end() &&
         fnmatch(mark->opening, opening_of(folder / name).c_str(), 0) == 0;
}

std::vector<std::string> own_case_files(const fs::path& folder) {
  std::vector<std::string> files;
  if (!is_own_file(folder, kReportFile)) return files;
  const std::set<std::string> messages = values_in(folder / kReportFile, R"("message": )");
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder / kCasesFolder, error)) {
    if (file.extension() != ".json" || !is_file(file)) continue;
    const auto names_it = [&](const std::string& kind) {
      return is_numbered(file.filename().native(), kind);
    };
    const auto is_reported = [&](const std::string& note) { return messages.contains(note); };
    if (std::ranges::any_of(values_in(file, R"("kind":")", '"'), names_it) &&
        std::ranges::any_of(values_in(file, R"("note": )"), is_reported))
      files.push_back(kCasesFolder / file.filename());
  }
  return files;
}

std::vector<std::string> own_run_files(const fs::path& folder) {
  std::vector<std::string> files = own_case_files(folder);
  std::ranges::move(own_tensor_files(folder), std::back_inserter(files));
  if (is_own_file(folder, kCoverageFile)) files.emplace_back(kCoverageFile);
  for (const Mark& mark : kFileMarks) {
    if (mark.file != std::string_view(kFaultsFile) && is_own_file(folder, mark.file))
      files.emplace_back(mark.file);
  }
  return files;
}

}  // namespace wavecheck
