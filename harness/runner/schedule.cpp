#include "harness/runner/schedule.hpp"

#include <fmt/format.h>

#include "harness/case/case_file.hpp"
#include "harness/case/names.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

bool is_for(const SavedCase& saved, const Result& result) {
  const auto names_device = [&](const std::string& glob) {
    return matches_glob(glob, result.device);
  };
  return saved.subject.op == result.op &&
         (saved.devices.empty() || std::ranges::any_of(saved.devices, names_device));
}

/// Short if the file is below the working folder, from where it is then replayed.
std::string shown(const fs::path& file) {
  const std::string relative = fs::proximate(file).string();
  if (relative.starts_with("..")) return file.string();
  return relative.starts_with('-') ? "./" + relative : relative;
}

}  // namespace

std::vector<CaseFile> read_case_folders(const std::vector<fs::path>& folders) {
  std::vector<CaseFile> files;
  for (const fs::path& folder : folders) {
    std::error_code error;
    std::vector<fs::path> paths(fs::directory_iterator(folder, error), {});
    if (error) {
      throw UsageError(fmt::format("cannot read the folder '{}': {}", printable(folder.string()),
                                   error.message()));
    }
    std::ranges::sort(paths);
    for (const fs::path& path : paths) {
      if (path.extension() == ".json") files.push_back({shown(path), read_case_file(shown(path))});
    }
  }
  return files;
}

Schedule::Schedule(const Report& report, const std::vector<CaseFile>& files,
                   std::optional<std::uint64_t> cases, Shard shard)
    : run_seed_(report.seed.value()), tier_(report.tier), shard_(shard) {
  for (const Result& result : report.results) ops_.push_back(result.op);
  for (const CaseFile& file : files) {
    for (std::size_t result = 0; result < ops_.size(); ++result) {
      if (is_for(file.saved, report.results[result]))
        saved_.push_back({0, result, {.file = file.path}, file.saved.subject});
    }
  }
  if (cases) end_ = saved_.size() + *cases * ops_.size();
}

std::optional<Task> Schedule::next() {
  if (taken_ == size()) return std::nullopt;
  const std::uint64_t place = shard_.index - 1 + taken_ * shard_.count;
  Task task;
  if (place < saved_.size()) {
    task = saved_[place];
  } else {
    const std::uint64_t index = (place - saved_.size()) / ops_.size();
    task.result = (place - saved_.size()) % ops_.size();
    const Seed seed = seed_for(run_seed_, ops_[task.result], index, tier_);
    task.origin = {seed, index};
    task.source = seed;
  }
  task.number = taken_++;
  return task;
}

std::optional<std::uint64_t> Schedule::size() const {
  if (!end_) return std::nullopt;
  return (*end_ + shard_.count - shard_.index) / shard_.count;
}

}  // namespace wavecheck
