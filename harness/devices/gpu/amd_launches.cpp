// Each function of HIP that takes a grid in blocks. ROCm 7.1 multiplies them by the block's threads
// in 32 bits, runs what is left of the grid, and reports success.
//
// hipExtModuleLaunchKernel takes threads, in 32 bits, so any excess is lost before the call.
#include "harness/devices/gpu/amd_launches.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/devices/gpu/launch_watch.hpp"
#include "harness/devices/gpu/vendor.hpp"

namespace wavecheck::devices::vendor {
namespace {

struct Asked {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  const void* kernel = nullptr;  ///< Its stand-in on the host. A module's function has none.
};
using Launches = std::vector<Asked>;

// Each of these has the parameters of some launch functions, and says what a call of one asks for.

Launches of_kernel(const void* kernel, dim3 grid, dim3 block, void**, std::size_t shared,
                   hipStream_t) {
  return {{grid, block, shared, kernel}};
}

Launches of_timed_kernel(const void* kernel, dim3 grid, dim3 block, void**, std::size_t shared,
                         hipStream_t, hipEvent_t, hipEvent_t, int) {
  return {{grid, block, shared, kernel}};
}

Launches of_cooperative_kernel(const void* kernel, dim3 grid, dim3 block, void**, unsigned shared,
                               hipStream_t) {
  return {{grid, block, shared, kernel}};
}

Launches of_function(hipFunction_t, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                     hipStream_t, void**, void**) {
  return {{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared}};
}

Launches of_cooperative_function(hipFunction_t, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared, hipStream_t, void**) {
  return {{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared}};
}

Launches of_configured_kernel(const LaunchExtents* extents, const void* kernel, void**) {
  return extents == nullptr ? Launches{} : Launches{{extents->grid, extents->block, 0, kernel}};
}

Launches of_configured_function(const LaunchExtents* extents, hipFunction_t, void**, void**) {
  return extents == nullptr ? Launches{} : Launches{{extents->grid, extents->block}};
}

Launches of_kernels(const hipLaunchParams* list, int count, unsigned) {
  Launches launches;
  for (int i = 0; list != nullptr && i < count; ++i) {
    launches.push_back({list[i].gridDim, list[i].blockDim, list[i].sharedMem, list[i].func});
  }
  return launches;
}

Launches of_functions(const FunctionLaunch* list, unsigned count, unsigned) {
  Launches launches;
  for (unsigned i = 0; list != nullptr && i < count; ++i)
    launches.push_back({list[i].extents.grid, list[i].extents.block, list[i].shared_bytes});
  return launches;
}

/// What hipConfigureCall has set up for the thread's calls of hipLaunchByPtr.
thread_local Launches configured;

Launches of_configuring(dim3 grid, dim3 block, std::size_t shared, hipStream_t) {
  configured.push_back({grid, block, shared});
  return {};
}

Launches of_last_configured(const void* kernel) {
  if (configured.empty()) return {};
  const Asked last = configured.back();
  configured.pop_back();
  return {{last.grid, last.block, last.shared_bytes, kernel}};
}

/// A symbol, as a template's argument.
template <std::size_t Size>
struct Symbol {
  constexpr Symbol(const char (&name)[Size]) { std::copy_n(name, Size, text.begin()); }
  std::array<char, Size> text{};
};

template <Symbol Name, typename... Arguments>
struct Replacement {
  static inline void* original = nullptr;
  static inline Launches (*read)(Arguments...) = nullptr;

  static hipError_t call(Arguments... arguments) {
    const hipError_t status = reinterpret_cast<decltype(&call)>(original)(arguments...);
    for (const auto& [grid, block, shared, kernel] : read(arguments...)) {
      note_amd_launch({grid.x, grid.y, grid.z}, {kernel, {block.x, block.y, block.z}, shared},
                      status);
    }
    return status;
  }
};

template <Symbol Name, typename... Arguments>
Redirection watched(Launches (*read)(Arguments...)) {
  using Watched = Replacement<Name, Arguments...>;
  Watched::read = read;
  return {Name.text.data(), reinterpret_cast<void*>(&Watched::call), &Watched::original};
}

}  // namespace

std::vector<Redirection> launch_functions() {
  // `<<<>>>` ends in one of the first two. "spt" is for a default stream in each thread.
  return {watched<"hipLaunchKernel">(of_kernel),
          watched<"hipLaunchKernel_spt">(of_kernel),
          watched<"hipExtLaunchKernel">(of_timed_kernel),
          watched<"hipLaunchCooperativeKernel">(of_cooperative_kernel),
          watched<"hipLaunchCooperativeKernel_spt">(of_cooperative_kernel),
          watched<"hipModuleLaunchKernel">(of_function),
          watched<"hipModuleLaunchCooperativeKernel">(of_cooperative_function),
          watched<"hipLaunchKernelExC">(of_configured_kernel),
          watched<"hipDrvLaunchKernelEx">(of_configured_function),
          watched<"hipLaunchCooperativeKernelMultiDevice">(of_kernels),
          watched<"hipExtLaunchMultiKernelMultiDevice">(of_kernels),
          watched<"hipModuleLaunchCooperativeKernelMultiDevice">(of_functions),
          watched<"hipConfigureCall">(of_configuring),
          watched<"hipLaunchByPtr">(of_last_configured)};
}

}  // namespace wavecheck::devices::vendor
