#include "harness/runner/saved_cases.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/devices/catalog.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// A misspelt device would keep the case out of every run, without a word.
void check_devices(const CaseFile& file) {
  for (const std::string& glob : file.saved.devices) {
    const auto matches = [&](const DeviceName& device) {
      return matches_glob(glob, device.text());
    };
    try {
      if (std::ranges::none_of(known_devices(), matches)) parse_device(glob);
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{}: {}", place_of_complaint(file.path, "devices"), error.what()));
    }
  }
}

/// Short if the file is below the working folder, from where it is then replayed.
std::string shown(const fs::path& file) {
  const std::string relative = fs::proximate(file).string();
  if (relative.starts_with("..")) return file.string();
  return relative.starts_with('-') ? "./" + relative : relative;
}

void read_folder(const fs::path& folder, std::vector<CaseFile>& files) {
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

}  // namespace

bool CaseFile::is_for(const Lane& lane) const {
  const std::string device = parse_device(lane.device).text();
  const auto names_device = [&](const std::string& glob) {
    return matches_glob(glob, device) || matches_glob(glob + ":*", device);
  };
  return saved.subject.op == lane.op &&
         (saved.devices.empty() || std::ranges::any_of(saved.devices, names_device));
}

std::vector<CaseFile> read_saved_cases(const Installation& installation,
                                       const RunOptions& options) {
  std::vector<CaseFile> files;
  if (options.use_fixtures) {
    read_folder(installation.fixtures / "regressions", files);
    if (options.tier == Tier::nightly) read_folder(installation.fixtures / "nightly", files);
  }
  for (const fs::path& folder : options.saved_folders) read_folder(folder, files);
  return files;
}

Case admitted(Worker& worker, const CaseFile& file) {
  try {
    return worker.resolve(file.saved.subject);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format(
        "{}: {}", file.path.empty() ? "the token" : place_of_complaint(file.path, error.what()),
        error.what()));
  }
}

}  // namespace wavecheck
