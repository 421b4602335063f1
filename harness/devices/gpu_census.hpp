// Counts GPUs from the files that their drivers publish. A runtime would take a second to start.
#pragma once

#include <filesystem>
#include <string>

namespace wavecheck {

struct GpuCensus {
  int installed = 0;
  int visible = 0;        ///< Those that variables such as CUDA_VISIBLE_DEVICES leave.
  std::string hidden_by;  ///< The variable that hides some, if one does.
};

// `root` is where /dev and /sys are.
GpuCensus count_nvidia_gpus(const std::filesystem::path& root = "/");
GpuCensus count_amd_gpus(const std::filesystem::path& root = "/");

}  // namespace wavecheck
