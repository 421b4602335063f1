#pragma once

#include <chrono>

namespace wavecheck {

/// From a worker's SIGTERM to its SIGKILL. A build that is cut off must get to remove its lock
/// file, or every later use of its cache waits for ever.
inline constexpr std::chrono::seconds kGrace{3};

}  // namespace wavecheck
