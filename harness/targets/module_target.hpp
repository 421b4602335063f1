// A shared library that offers its kernels through module.hpp: ours, a planted fault, or a user's.
#pragma once

#include <filesystem>
#include <memory>

#include "harness/targets/target.hpp"

namespace wavecheck {

/// Throws UsageError if the file is no such library. It stays loaded until the process ends.
std::unique_ptr<Target> load_module_target(const std::filesystem::path& file);

}  // namespace wavecheck
