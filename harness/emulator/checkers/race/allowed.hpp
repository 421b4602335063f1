#pragma once

#include <string>

#include "harness/base/names.hpp"
#include "harness/emulator/emulator.hpp"

namespace wavecheck::emulator::race {

/// Whether the kernel was said to race on purpose.
inline bool is_racy(const Config& config, const std::string& kernel) {
  return matches_any(config.racy_kernels, kernel) ||
         matches_any(config.racy_kernels, kernel.substr(0, kernel.find('<')));
}

}  // namespace wavecheck::emulator::race
