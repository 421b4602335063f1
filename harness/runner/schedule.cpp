#include "harness/runner/schedule.hpp"

#include <fmt/format.h>

#include "harness/case/case_file.hpp"
#include "harness/case/hash.hpp"
#include "harness/case/names.hpp"
#include "harness/devices/catalog.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// A timed case takes as long as a hundred of the others.
constexpr std::uint64_t kTimedPeriod = 100;
constexpr std::uint64_t kTimedPlace = 2;

bool is_for(const SavedCase& saved, const Result& result) {
  const auto names_device = [&](const std::string& glob) {
    return matches_glob(glob, result.device) || matches_glob(glob + ":*", result.device);
  };
  return saved.subject.op == result.op &&
         (saved.devices.empty() || std::ranges::any_of(saved.devices, names_device));
}

/// A misspelt device would keep the case out of every run, without a word.
void check_devices(const CaseFile& file) {
  for (const std::string& glob : file.saved.devices) {
    const auto matches = [&](const DeviceName& device) {
      return matches_glob(glob, device.text());
    };
    try {
      if (std::ranges::none_of(known_devices(), matches)) parse_device(glob);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", printable(file.path), error.what()));
    }
  }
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
      if (path.extension() != ".json") continue;
      files.push_back({shown(path), read_case_file(shown(path))});
      check_devices(files.back());
    }
  }
  return files;
}

Schedule::Schedule(const Report& report, const std::vector<CaseFile>& files,
                   std::optional<std::uint64_t> cases, Shard shard, Timing timing)
    : run_seed_(report.seed.value()), tier_(report.tier), timing_(timing), shard_(shard) {
  for (const Result& result : report.results) {
    ops_.push_back(result.op);
    filling_bits_.push_back(find_named(report.devices, "device", result.device).filling_bits);
  }
  for (const CaseFile& file : files) {
    if (timing == (file.saved.subject.strength == Strength::timed ? Timing::none : Timing::all))
      continue;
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
    // Each round starts elsewhere, or a shard would get the same operators and devices in all.
    task.result = (place - saved_.size() + mix(index) % ops_.size()) % ops_.size();
    Seed seed = seed_for(run_seed_, ops_[task.result], index, tier_);
    if (timing_ == Timing::all ||
        (timing_ == Timing::some && index % kTimedPeriod == kTimedPlace)) {
      seed = timed_seed(seed, filling_bits_[task.result]);
    }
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
