#include "harness/cli/earlier_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "harness/case/names.hpp"
#include "harness/cli/console.hpp"
#include "harness/journal/journal.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

struct Call {
  fs::path out;
  std::vector<fs::path> named;  ///< Whatever else may be a path.
  bool resumes = false;
  bool asks_for_help = false;
};

Call skim(const std::vector<std::string>& words) {
  Call call;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    const std::string name = word.substr(0, equals);
    const std::string value = equals == std::string::npos ? word : word.substr(equals + 1);
    call.resumes |= name == "--resume";
    call.asks_for_help |= word == "-h" || word == "--help";
    if (name != "--out") {
      call.named.emplace_back(value);
    } else if (word != name) {
      call.out = value;
    } else if (i + 1 < words.size()) {
      call.out = words[++i];
    }
  }
  return call;
}

bool is_merged_into_itself(const Call& call) {
  return std::ranges::any_of(call.named, [&](const fs::path& path) {
    std::error_code error;
    return fs::equivalent(path, call.out, error) ||
           fs::equivalent(path, call.out / kJournalFile, error) ||
           fs::equivalent(path, call.out / kReportFile, error);
  });
}

}  // namespace

void clear_out_folder(const std::vector<std::string>& words) {
  const std::vector<std::string> writers{"run", "replay", "merge", "faults"};
  if (words.empty() || !contains(writers, words[0])) return;
  const Call call = skim(words);
  if (std::error_code error; call.asks_for_help || !fs::is_directory(call.out, error)) return;
  if (call.resumes && has_journal(call.out)) return;
  if (words[0] == "merge" && is_merged_into_itself(call)) return;
  std::optional<ReportFolder> folder;
  try {
    folder.emplace(call.out);
  } catch (const UsageError&) {
    return;
  }
  folder->spare(call.named);
  const std::optional<fs::path> earlier =
      folder->set_aside(words[0] == "faults" ? Writer::faults : Writer::run);
  if (earlier) {
    print(stderr, fmt::format("wavecheck: an earlier run's files were moved to {}\n",
                              printable(earlier->string())));
  }
}

}  // namespace wavecheck
