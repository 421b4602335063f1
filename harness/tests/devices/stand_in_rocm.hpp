// A HIP runtime that runs nothing, and answers as ROCm does where a back end could be caught out.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <string_view>

#include "harness/devices/gpu/amd_launches.hpp"

namespace wavecheck::stand_in {

/// What becomes of a grid with 2^32 threads or more on an axis.
enum class Oversized : std::uint8_t {
  wraps,    ///< ROCm 7.1.
  refused,  ///< ROCm 6, on which the next successful launch also clears the error.
};
void set_oversized(Oversized treatment);

/// How many launches have reached the runtime since the last call.
int take_launches();

// Under their symbols, since only newer headers declare them.
hipError_t launch_spt(const void*, dim3 grid, dim3 block, void**, std::size_t,
                      hipStream_t) asm("hipLaunchKernel_spt");
hipError_t launch_cooperative_spt(const void*, dim3 grid, dim3 block, void**, unsigned,
                                  hipStream_t) asm("hipLaunchCooperativeKernel_spt");
hipError_t launch_cooperative_function(hipFunction_t, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned, hipStream_t,
                                       void**) asm("hipModuleLaunchCooperativeKernel");
hipError_t launch_ex(const devices::LaunchExtents* extents, const void*,
                     void**) asm("hipLaunchKernelExC");
hipError_t launch_function_ex(const devices::LaunchExtents* extents, hipFunction_t, void**,
                              void**) asm("hipDrvLaunchKernelEx");
hipError_t launch_functions(const devices::FunctionLaunch* list, unsigned count,
                            unsigned) asm("hipModuleLaunchCooperativeKernelMultiDevice");

}  // namespace wavecheck::stand_in

/// Of launchers.cpp, which stands for a target. Returns the launch's status.
extern "C" hipError_t launch_through(std::string_view way, dim3 grid, dim3 block);
