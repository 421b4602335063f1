#include "harness/devices/gpu/launch_watch.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "harness/devices/gpu/capture_watch.hpp"
#include "harness/devices/gpu/redirect.hpp"
#include "harness/devices/gpu/vendor.hpp"
#include "harness/emulator/launch_rules.hpp"

namespace wavecheck::devices {
namespace {

struct Watch {
  std::mutex mutex;  ///< A target may launch from several threads.
  const emulator::Profile* limits = nullptr;
  const emulator::RuntimeProfile* runtime = nullptr;
  WatchedLaunches launches;
  std::map<const void*, std::string> names;  ///< Finding one may go through a million symbols.
};

Watch& the_watch() {
  static Watch watch;
  return watch;
}

/// A refusal that the thread has not read yet. The runtime keeps its own errors for each thread
/// too.
thread_local hipError_t unread_error = hipSuccess;

/// The thread's `<<<>>>` launches that are recorded, and have yet to reach a launch function.
thread_local std::size_t configured_launches = 0;

hipError_t push_call_configuration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                   hipStream_t stream) {
  const emulator::LaunchRequest request{.grid = {grid.x, grid.y, grid.z},
                                        .block = {block.x, block.y, block.z},
                                        .dynamic_shared_bytes = shared_bytes};
  Watch& watch = the_watch();
  const std::scoped_lock lock(watch.mutex);
  if (watch.limits != nullptr) {
    const emulator::LaunchVerdict verdict = check_launch(request, *watch.limits, *watch.runtime);
    if (!verdict.accepted()) {
      if (watch.launches.refusal.empty()) {
        watch.launches.error_name = error_name(verdict.error);
        watch.launches.refusal =
            fmt::format("under the limits of {}, {}", watch.limits->name, verdict.explanation);
      }
      return unread_error = static_cast<hipError_t>(verdict.error);
    }
    // Smaller than requested under a runtime that wraps oversized grids.
    if (watch.launches.wrap.empty()) watch.launches.wrap = verdict.explanation;
    grid = dim3(verdict.grid.x, verdict.grid.y, verdict.grid.z);
  }
  watch.launches.accepted.push_back({request.grid.volume(), request.block.volume()});
  watch.launches.kinds.push_back({__builtin_return_address(0), request.block, shared_bytes});
  ++configured_launches;
  return vendor::push_call_configuration(grid, block, shared_bytes, stream);
}

hipError_t get_last_error() {
  const hipError_t from_runtime = hipGetLastError();
  return unread_error == hipSuccess ? from_runtime : std::exchange(unread_error, hipSuccess);
}

hipError_t peek_at_last_error() {
  return unread_error == hipSuccess ? hipPeekAtLastError() : unread_error;
}

std::string place_of(const void* address) {
  Dl_info found{};
  if (address == nullptr || dladdr(address, &found) == 0) return {};
  return fmt::format("{}+{:#x}", std::filesystem::path(found.dli_fname).filename().string(),
                     static_cast<const char*>(address) - static_cast<const char*>(found.dli_fbase));
}

void redirect_runtime() {
  const vendor::Symbols symbols = vendor::symbols();
  std::vector<Redirection> redirections = vendor::launch_functions();
  redirections.insert(
      redirections.end(),
      {{symbols.push_call_configuration, reinterpret_cast<void*>(&push_call_configuration)},
       {symbols.get_last_error, reinterpret_cast<void*>(&get_last_error)},
       {symbols.peek_at_last_error, reinterpret_cast<void*>(&peek_at_last_error)}});
  for (const Redirection& each : capture_functions()) redirections.push_back(each);
  redirect(redirections);
}

}  // namespace

void watch_launches(const Conditions& conditions) {
  const emulator::Profile* limits = emulator::find_profile(conditions.limits);
  const emulator::RuntimeProfile* runtime = emulator::find_runtime_profile(conditions.runtime);
  if (limits == nullptr && !conditions.limits.empty()) {
    throw std::invalid_argument(fmt::format("unknown AMD target '{}'", conditions.limits));
  }
  if (runtime == nullptr) {
    throw std::invalid_argument(fmt::format("unknown runtime '{}'", conditions.runtime));
  }

  static std::once_flag redirected;
  std::call_once(redirected, redirect_runtime);

  Watch& watch = the_watch();
  const std::scoped_lock lock(watch.mutex);
  watch.limits = limits;
  watch.runtime = runtime;
  watch.launches = {};
  unread_error = hipSuccess;
  configured_launches = 0;
}

WatchedLaunches watched_launches() {
  Watch& watch = the_watch();
  const std::scoped_lock lock(watch.mutex);
  return watch.launches;
}

std::vector<RecordedLaunch> recorded_launches() {
  Watch& watch = the_watch();
  const std::scoped_lock lock(watch.mutex);
  std::vector<RecordedLaunch> launches;
  for (const LaunchKind& kind : watch.launches.kinds) {
    const auto [name, is_new] = watch.names.try_emplace(kind.address);
    if (is_new) name->second = place_of(kind.address);
    launches.push_back({name->second, kind.block, kind.shared_bytes});
  }
  return launches;
}

void note_amd_launch(emulator::Dim3 grid, const LaunchKind& kind, int status) {
  const emulator::Dim3 block = kind.block;
  Watch& watch = the_watch();
  const std::scoped_lock lock(watch.mutex);
  WatchedLaunches& launches = watch.launches;
  if (configured_launches > 0) {
    --configured_launches;
    // One place may launch several kernels, through a pointer.
    if (kind.address != nullptr && !launches.kinds.empty())
      launches.kinds.back().address = kind.address;
  } else if (status == hipSuccess) {
    launches.accepted.push_back({grid.volume(), block.volume()});
    launches.kinds.push_back(kind);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::string excess = emulator::describe_excess(grid, block, axis);
    if (excess.empty()) continue;
    if (status == hipSuccess && launches.wrap.empty()) {
      launches.wrap =
          fmt::format("{}; the runtime wraps the count to {}", excess, grid[axis] * block[axis]);
    } else if (status != hipSuccess && launches.refusal.empty()) {
      // On ROCm 6 the next successful call would clear the error.
      launches.error_name = hipGetErrorName(static_cast<hipError_t>(status));
      launches.refusal = excess;
    }
  }
}

}  // namespace wavecheck::devices
