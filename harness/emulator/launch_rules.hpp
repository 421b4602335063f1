// What the ROCm runtime checks before it accepts a `<<<>>>` or hipLaunchKernel launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/emulator/dim3.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// The values are those of hipError_t, and of cudaError_t too.
enum class LaunchError : std::uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kLaunchFailure = 719,
};

/// "hipErrorInvalidConfiguration".
std::string_view error_name(LaunchError error);

struct LaunchRequest {
  Dim3 grid;
  Dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  std::size_t static_shared_bytes = 0;
  std::uint32_t launch_bound = kMaxThreadsPerBlock;  ///< The kernel's `__launch_bounds__`.
};

struct LaunchVerdict {
  LaunchError error = LaunchError::kSuccess;
  /// Why the launch is refused, with the numbers. Of an accepted launch it is empty, unless the
  /// runtime wraps the grid.
  std::string explanation;
  /// The blocks that run: the requested grid, or less of it under a runtime that wraps.
  Dim3 grid;
  /// The threads that run on each axis. After a wrap the last block of an axis may be partial.
  Dim3 threads;

  [[nodiscard]] bool accepted() const { return error == LaunchError::kSuccess; }
};

/// The numbers, if an axis has more threads than a dispatch packet can count. Otherwise empty.
std::string describe_excess(Dim3 grid, Dim3 block, int axis);

/// Applies the rules in the runtime's own order; the first that fails decides the error.
LaunchVerdict check_launch(const LaunchRequest& request, const Profile& profile,
                           const RuntimeProfile& runtime);

}  // namespace wavecheck::emulator
