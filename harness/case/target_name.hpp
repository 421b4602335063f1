// What --target names, and where its code lies.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace wavecheck {

struct TargetEntry {
  std::string name;
  std::string summary;
};

/// The cases of a run that are to find a planted fault.
enum class CaseSource : std::uint8_t { quick, perf, search, oversized };

struct PlantedFault {
  std::string name;  ///< Without the "fault:" prefix.
  std::string summary;
  std::string kind;
  std::string op;       ///< Whose cases should find it.
  std::string runtime;  ///< The profile under which it shows. Empty is the default one.

  [[nodiscard]] std::string target() const;
  [[nodiscard]] CaseSource source() const {
    if (kind == "performance") return CaseSource::perf;
    if (kind == "threshold") return CaseSource::search;
    return kind == "oversized" ? CaseSource::oversized : CaseSource::quick;
  }
};

/// Those of this build.
std::vector<PlantedFault> planted_faults(const std::filesystem::path& modules);

/// Every target that goes by a name and not by a path.
std::vector<TargetEntry> named_targets(const std::filesystem::path& modules);

/// Whether `target` is the path of a user's file. A token or a case file never gets one loaded.
bool is_path_target(const std::string& target);

/// Whether the target takes PyTorch's tensors, and so runs in Python. Any other is a kernel module.
bool is_python_target(const std::string& target);

/// Throws UsageError unless `target` is a known name or an existing file.
void check_target(const std::string& target, const std::filesystem::path& modules);

/// The file name, without ".so", of a named target's module.
std::string module_name(const std::string& target);

/// The shared library that holds `target`, built for a device of that flavor.
std::filesystem::path module_file(const std::string& target, const std::filesystem::path& modules,
                                  const std::string& flavor);

}  // namespace wavecheck
