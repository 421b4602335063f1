// The arguments of HIP's newer launch functions. A runtime may be newer than the headers at hand.
#pragma once

#include <hip/hip_runtime_api.h>

namespace wavecheck::devices {

/// How both hipLaunchConfig_t and HIP_LAUNCH_CONFIG begin.
struct LaunchExtents {
  dim3 grid;
  dim3 block;
};

/// hipFunctionLaunchParams.
struct FunctionLaunch {
  hipFunction_t function = nullptr;
  LaunchExtents extents;
  unsigned shared_bytes = 0;
  hipStream_t stream = nullptr;
  void** arguments = nullptr;
};

}  // namespace wavecheck::devices
