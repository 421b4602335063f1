// What --target names, and where its code lies.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace wavecheck {

struct TargetEntry {
  std::string name;
  std::string summary;
};

/// The planted faults of this build, without the "fault:" prefix.
std::vector<TargetEntry> planted_faults(const std::filesystem::path& modules);

/// Every target that goes by a name and not by a path.
std::vector<TargetEntry> named_targets(const std::filesystem::path& modules);

/// Whether `target` is the path of a user's file. A token or a case file never gets one loaded.
bool is_path_target(const std::string& target);

/// Throws UsageError unless `target` is a known name or an existing file.
void check_target(const std::string& target, const std::filesystem::path& modules);

/// The file name, without ".so", of a named target's module.
std::string module_name(const std::string& target);

/// The shared library that holds `target`, built for a device of that flavor.
std::filesystem::path module_file(const std::string& target, const std::filesystem::path& modules,
                                  const std::string& flavor);

}  // namespace wavecheck
