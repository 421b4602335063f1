#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "harness/tests/devices/probe.hpp"

namespace wavecheck::devices {

/// Loads the probe module as the harness loads a target.
inline const Probe& load_probe(const std::string& flavor) {
  const auto file = std::filesystem::path(WAVECHECK_MODULES_DIR) / flavor / "probe.so";
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message for each thread.
  if (library == nullptr) throw std::runtime_error(dlerror());
  return *reinterpret_cast<decltype(&wavecheck_probe)>(dlsym(library, "wavecheck_probe"))();
}

}  // namespace wavecheck::devices
