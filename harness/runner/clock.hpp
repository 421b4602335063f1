// The time by which a worker is judged to hang.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace wavecheck {

/// How long a worker is taken to have spent, while `real` time went by.
///
/// So that no test depends on the machine's load, WAVECHECK_TEST_CLOCK may name a folder. Time then
/// passes only as a worker says, by putting its seconds there in a file named for its process.
inline std::chrono::duration<double> time_spent(pid_t worker, std::chrono::duration<double> real) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
  static const char* const folder = std::getenv("WAVECHECK_TEST_CLOCK");
  if (folder == nullptr) return real;
  const std::filesystem::path file = std::filesystem::path(folder) / std::to_string(worker);
  double seconds = 0;
  if (std::ifstream(file) >> seconds) std::filesystem::remove(file);
  return std::chrono::duration<double>(seconds);
}

}  // namespace wavecheck
