// Sees the `<<<>>>` launches of unmodified code on a GPU, and can hold them to an AMD target's
// rules. A launch that breaks one never reaches the GPU, and hipGetLastError reports it.
// On AMD it also sees the runtime's launch functions, and a grid that the runtime cuts short.
//
// There is one watch in a process, because there is one runtime.
#pragma once

#include <string>
#include <vector>

#include "harness/devices/device.hpp"
#include "harness/devices/launch_recording.hpp"
#include "harness/emulator/dim3.hpp"

namespace wavecheck::devices {

/// What tells one launch from another, apart from its grid.
struct LaunchKind {
  /// The kernel's stand-in on the host, or else the host code that launched it. It may be null.
  const void* address = nullptr;
  emulator::Dim3 block;
  std::size_t shared_bytes = 0;
};

struct WatchedLaunches {
  std::vector<LaunchShape> accepted;
  std::vector<LaunchKind> kinds;  ///< Of those.
  std::string error_name;         ///< Of the first launch that the rules refuse. Empty if none was.
  std::string refusal;            ///< Why they refuse it.
  std::string wrap;               ///< The numbers of the first launch that was cut short.
};

/// Forgets earlier launches. Throws std::invalid_argument if `conditions` name an unknown target or
/// runtime. The first call must come before a target looks up the runtime's functions.
void watch_launches(const Conditions& conditions);

/// What was launched since `watch_launches`.
WatchedLaunches watched_launches();

/// Tells the watch that ROCm has answered a launch with `status`, a hipError_t.
void note_amd_launch(emulator::Dim3 grid, const LaunchKind& kind, int status);

/// The same launches, each named by its file and its place there, as in "libops.so+0x51c0".
std::vector<RecordedLaunch> recorded_launches();

}  // namespace wavecheck::devices
