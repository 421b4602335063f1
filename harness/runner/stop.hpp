// Ctrl-C and SIGTERM, which end a run early with what it has.
#pragma once

#include <chrono>
#include <stdexcept>

namespace wavecheck {

/// How soon a wait notices that it should give up.
inline constexpr std::chrono::milliseconds kWaitSlice{100};

/// The first such signal only sets `stop_requested`. One a few seconds later ends the process.
void catch_stop_signals();
bool stop_requested();

/// A wait for a worker was given up, and its case has no verdict.
class Abandoned : public std::runtime_error {
 public:
  Abandoned() : std::runtime_error("it was interrupted") {}
};

}  // namespace wavecheck
