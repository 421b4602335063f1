// What this worker has loaded.
#pragma once

#include <filesystem>

#include "harness/case/case_json.hpp"
#include "harness/devices/device.hpp"
#include "harness/report/build.hpp"

namespace wavecheck {

Build describe_build(const Setup& setup, const Device& device,
                     const std::filesystem::path& modules);

}  // namespace wavecheck
