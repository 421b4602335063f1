#include "harness/devices/gpu_census.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

template <typename Predicate>
int count_entries(const fs::path& folder, Predicate counts) {
  std::error_code unreadable;
  return static_cast<int>(
      std::ranges::count_if(fs::directory_iterator(folder, unreadable), counts));
}

bool is_nvidia_node(const fs::path& path) {
  constexpr std::string_view kPrefix = "nvidia";
  const std::string name = path.filename().string();
  return name.starts_with(kPrefix) && name.size() > kPrefix.size() &&
         name.find_first_not_of("0123456789", kPrefix.size()) == std::string::npos;
}

/// ROCr leaves out a GPU whose render node is missing, or is barred by a control group. Any other
/// error, such as a user's lack of permission, is for the runtime to report.
bool is_withheld(const fs::path& render_node) {
  const int file = open(render_node.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return errno == ENOENT || errno == EPERM;
  close(file);
  return false;
}

/// The driver lists CPUs as nodes too, with no SIMD units.
bool is_amd_gpu_node(const fs::path& path, const fs::path& root) {
  std::map<std::string, std::string> properties;
  std::ifstream file(path / "properties");
  for (std::string key, value; file >> key >> value;) properties[key] = value;
  return properties.contains("simd_count") && properties["simd_count"] != "0" &&
         !is_withheld(root / ("dev/dri/renderD" + properties["drm_render_minor"]));
}

/// Applies a list of indices and UUIDs. Like the runtimes, it stops at the first invalid entry.
/// Returns whether the variable is set.
bool apply_visibility(const char* variable, GpuCensus& census) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment meanwhile.
  const char* list = std::getenv(variable);
  if (list == nullptr) return false;

  int kept = 0;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries >> std::ws, entry, ','); ++kept) {
    // One GPU can be split into several instances, so these may outnumber the installed ones.
    if (census.visible > 0 && (entry.starts_with("GPU-") || entry.starts_with("MIG-"))) continue;
    int index = -1;
    std::from_chars(entry.data(), entry.data() + entry.size(), index);
    if (index < 0 || index >= census.visible) break;
  }
  if (kept < census.visible) census.hidden_by = variable;
  census.visible = kept;
  return true;
}

}  // namespace

GpuCensus count_nvidia_gpus(const fs::path& root) {
  GpuCensus census;
  census.installed = count_entries(root / "dev", is_nvidia_node);
  // WSL has no device nodes, only the driver's library.
  if (census.installed == 0 && is_there(root / "usr/lib/wsl/lib/libcuda.so.1")) {
    census.installed = 1;
  }
  census.visible = census.installed;
  apply_visibility("CUDA_VISIBLE_DEVICES", census);
  return census;
}

GpuCensus count_amd_gpus(const fs::path& root) {
  GpuCensus census;
  // A container sees the host's topology even when it was given no GPU.
  if (is_there(root / "dev/kfd")) {
    census.installed =
        count_entries(root / "sys/class/kfd/kfd/topology/nodes",
                      [&](const fs::path& node) { return is_amd_gpu_node(node, root); });
  }
  census.visible = census.installed;
  apply_visibility("ROCR_VISIBLE_DEVICES", census);
  if (!apply_visibility("HIP_VISIBLE_DEVICES", census)) {
    apply_visibility("CUDA_VISIBLE_DEVICES", census);
  }
  return census;
}

}  // namespace wavecheck
