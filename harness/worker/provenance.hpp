// What this worker has loaded. The supervisor hashes the files.
#pragma once

#include <filesystem>

#include "harness/case/build.hpp"
#include "harness/case/case_json.hpp"
#include "harness/devices/device.hpp"

namespace wavecheck {

Build describe_build(const Setup& setup, const Device& device,
                     const std::filesystem::path& modules);

}  // namespace wavecheck
