#include "harness/emulator/launch_rules.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>
#include <utility>

namespace wavecheck::emulator {
namespace {

/// A dispatch packet holds the threads of an axis, not its blocks, in 32 bits.
constexpr std::uint64_t kMaxThreadsPerAxis = std::numeric_limits<std::uint32_t>::max();

constexpr std::uint32_t kMaxShortGridExtent = 65536;

constexpr std::array kAxisNames = {'x', 'y', 'z'};

LaunchVerdict refuse(LaunchError error, std::string explanation) {
  return {error, std::move(explanation), {0, 0, 0}, {0, 0, 0}};
}

std::string to_string(Dim3 extents) {
  return fmt::format("({},{},{})", extents.x, extents.y, extents.z);
}

std::uint32_t blocks_to_cover(std::uint32_t threads, std::uint32_t block) {
  return static_cast<std::uint32_t>((std::uint64_t{threads} + block - 1) / block);
}

/// The rules on the grid. What passes has no zero extent.
LaunchVerdict check_grid(Dim3 grid, Dim3 block, const Profile& profile,
                         const RuntimeProfile& runtime) {
  if (runtime.limits_grid_yz && profile.has_short_grid_yz &&
      (grid.y > kMaxShortGridExtent || grid.z > kMaxShortGridExtent)) {
    return refuse(LaunchError::kInvalidConfiguration,
                  fmt::format("grid {} has more than {} blocks on y or z, the limit of {}",
                              to_string(grid), kMaxShortGridExtent, profile.name));
  }

  LaunchVerdict verdict;
  std::array<std::uint32_t, 3> threads{};
  for (int axis = 0; axis < 3; ++axis) {
    threads[axis] = grid[axis] * block[axis];
    std::string excess = describe_excess(grid, block, axis);
    if (excess.empty()) continue;
    verdict.explanation = std::move(excess);
    if (runtime.wraps_oversized_grids) {
      verdict.explanation += fmt::format("; {} wraps the count to {}", runtime.name, threads[axis]);
    }
    if (!runtime.wraps_oversized_grids || threads[axis] == 0) {
      return refuse(LaunchError::kInvalidConfiguration, std::move(verdict.explanation));
    }
  }

  if (grid.volume() == 0 || block.volume() == 0) {
    return refuse(
        LaunchError::kInvalidConfiguration,
        fmt::format("grid {} of blocks {} has an extent of 0", to_string(grid), to_string(block)));
  }
  verdict.threads = {threads[0], threads[1], threads[2]};
  verdict.grid = {blocks_to_cover(threads[0], block.x), blocks_to_cover(threads[1], block.y),
                  blocks_to_cover(threads[2], block.z)};
  return verdict;
}

}  // namespace

std::string_view error_name(LaunchError error) {
  switch (error) {
    case LaunchError::kSuccess: return "hipSuccess";
    case LaunchError::kInvalidValue: return "hipErrorInvalidValue";
    case LaunchError::kOutOfMemory: return "hipErrorOutOfMemory";
    case LaunchError::kInvalidConfiguration: return "hipErrorInvalidConfiguration";
    case LaunchError::kLaunchFailure: return "hipErrorLaunchFailure";
  }
  return "hipErrorUnknown";
}

std::string describe_excess(Dim3 grid, Dim3 block, int axis) {
  const std::uint64_t wanted = std::uint64_t{grid[axis]} * block[axis];
  if (wanted <= kMaxThreadsPerAxis) return {};
  return fmt::format("{} blocks of {} threads make {} threads on axis {}, over the limit of {}",
                     grid[axis], block[axis], wanted, kAxisNames[axis], kMaxThreadsPerAxis);
}

LaunchVerdict check_launch(const LaunchRequest& request, const Profile& profile,
                           const RuntimeProfile& runtime) {
  LaunchVerdict verdict = check_grid(request.grid, request.block, profile, runtime);
  if (!verdict.accepted()) return verdict;

  if (request.dynamic_shared_bytes > profile.shared_bytes) {
    return refuse(LaunchError::kInvalidValue,
                  fmt::format("{} bytes of dynamic shared memory are over the {} that {} has",
                              request.dynamic_shared_bytes, profile.shared_bytes, profile.name));
  }
  const std::uint64_t threads = request.block.volume();
  if (threads > kMaxThreadsPerBlock) {
    return refuse(runtime.large_block_is_invalid_value ? LaunchError::kInvalidValue
                                                       : LaunchError::kInvalidConfiguration,
                  fmt::format("block {} has {} threads, over the limit of {}",
                              to_string(request.block), threads, kMaxThreadsPerBlock));
  }
  if (threads > request.launch_bound) {
    return refuse(LaunchError::kLaunchFailure,
                  fmt::format("block {} has {} threads, over the kernel's __launch_bounds__ of {}",
                              to_string(request.block), threads, request.launch_bound));
  }
  if (request.static_shared_bytes + request.dynamic_shared_bytes > profile.shared_bytes) {
    return refuse(
        LaunchError::kOutOfMemory,
        fmt::format("{} static and {} dynamic bytes of shared memory are over the {} that {} has",
                    request.static_shared_bytes, request.dynamic_shared_bytes, profile.shared_bytes,
                    profile.name));
  }
  return verdict;
}

}  // namespace wavecheck::emulator
