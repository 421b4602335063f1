#include "harness/tests/devices/stand_in_rocm.hpp"

#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

namespace wavecheck::stand_in {
namespace {

constexpr std::size_t kGranule = 4096;

Oversized oversized = Oversized::wraps;
int launches = 0;
hipError_t last_error = hipSuccess;
devices::LaunchExtents configured;

/// Of the one reservation, in the order in which they were made.
struct Mapping {
  std::uintptr_t address;
  std::size_t size;
};
std::vector<Mapping> mappings;
Mapping reservation;

hipError_t launch(dim3 grid, dim3 block) {
  ++launches;
  for (const auto& [blocks, threads] :
       {std::pair{grid.x, block.x}, {grid.y, block.y}, {grid.z, block.z}}) {
    const bool is_oversized = std::uint64_t{blocks} * threads > UINT32_MAX;
    if (blocks * threads == 0 || (is_oversized && oversized == Oversized::refused)) {
      return last_error = hipErrorInvalidConfiguration;
    }
  }
  if (oversized == Oversized::refused) last_error = hipSuccess;
  return hipSuccess;
}

bool holds(const Mapping& mapping, const void* start, std::size_t size) {
  const auto address = std::bit_cast<std::uintptr_t>(start);
  return address >= mapping.address && address + size <= mapping.address + mapping.size;
}

}  // namespace

void set_oversized(Oversized treatment) {
  oversized = treatment;
}

int take_launches() {
  return std::exchange(launches, 0);
}

hipError_t launch_spt(const void*, dim3 grid, dim3 block, void**, std::size_t, hipStream_t) {
  return launch(grid, block);
}

hipError_t launch_cooperative_spt(const void*, dim3 grid, dim3 block, void**, unsigned,
                                  hipStream_t) {
  return launch(grid, block);
}

hipError_t launch_cooperative_function(hipFunction_t, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, unsigned, hipStream_t, void**) {
  return launch({grid_x, grid_y, grid_z}, {block_x, block_y, block_z});
}

hipError_t launch_ex(const devices::LaunchExtents* extents, const void*, void**) {
  return launch(extents->grid, extents->block);
}

hipError_t launch_function_ex(const devices::LaunchExtents* extents, hipFunction_t, void**,
                              void**) {
  return launch(extents->grid, extents->block);
}

hipError_t launch_functions(const devices::FunctionLaunch* list, unsigned /*count*/, unsigned) {
  return launch(list->extents.grid, list->extents.block);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): HIP's headers name them.
extern "C" {

hipError_t hipLaunchKernel(const void*, dim3 grid, dim3 block, void**, size_t, hipStream_t) {
  return launch(grid, block);
}
hipError_t hipExtLaunchKernel(const void*, dim3 grid, dim3 block, void**, size_t, hipStream_t,
                              hipEvent_t, hipEvent_t, int) {
  return launch(grid, block);
}
hipError_t hipLaunchCooperativeKernel(const void*, dim3 grid, dim3 block, void**, unsigned,
                                      hipStream_t) {
  return launch(grid, block);
}
hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned,
                                 hipStream_t, void**, void**) {
  return launch({grid_x, grid_y, grid_z}, {block_x, block_y, block_z});
}
hipError_t hipLaunchCooperativeKernelMultiDevice(hipLaunchParams* list, int, unsigned) {
  return launch(list->gridDim, list->blockDim);
}
hipError_t hipExtLaunchMultiKernelMultiDevice(hipLaunchParams* list, int, unsigned) {
  return launch(list->gridDim, list->blockDim);
}
hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t, hipStream_t) {
  configured = {grid, block};
  return hipSuccess;
}
hipError_t hipLaunchByPtr(const void*) {
  return launch(configured.grid, configured.block);
}

hipError_t hipGetLastError() {
  return std::exchange(last_error, hipSuccess);
}
hipError_t hipPeekAtLastError() {
  return last_error;
}
const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorInvalidConfiguration ? "hipErrorInvalidConfiguration" : "another error";
}
const char* hipGetErrorString(hipError_t) {
  return "";
}

hipError_t hipMemGetAllocationGranularity(size_t* granularity, const hipMemAllocationProp*,
                                          hipMemAllocationGranularity_flags) {
  *granularity = kGranule;
  return hipSuccess;
}
hipError_t hipMemAddressReserve(void** address, size_t size, size_t, void*, unsigned long long) {
  reservation = {kGranule, size};
  mappings.clear();
  *address = std::bit_cast<void*>(reservation.address);
  return hipSuccess;
}
hipError_t hipMemMap(void* address, size_t size, size_t, hipMemGenericAllocationHandle_t,
                     unsigned long long) {
  const Mapping mapping{std::bit_cast<std::uintptr_t>(address), size};
  if (!holds(reservation, address, size) || (mapping.address | size) % kGranule != 0) {
    return hipErrorInvalidValue;
  }
  for (const Mapping& other : mappings) {
    if (mapping.address < other.address + other.size && other.address < mapping.address + size) {
      return hipErrorInvalidValue;
    }
  }
  mappings.push_back(mapping);
  return hipSuccess;
}
/// As on ROCm 7, whatever the address, the first few mappings must add up to the size.
hipError_t hipMemSetAccess(void*, size_t size, const hipMemAccessDesc*, size_t) {
  std::size_t sum = 0;
  for (const Mapping& mapping : mappings) {
    sum += mapping.size;
    if (sum == size) return hipSuccess;
  }
  return hipErrorInvalidValue;
}
/// As on ROCm 6, the range must lie in one mapping.
hipError_t hipMemsetAsync(void* start, int, size_t size, hipStream_t) {
  for (const Mapping& mapping : mappings) {
    if (holds(mapping, start, size)) return hipSuccess;
  }
  return hipErrorInvalidValue;
}

#define WAVECHECK_SUCCEEDS(name, ...) \
  hipError_t name(__VA_ARGS__) {      \
    return hipSuccess;                \
  }
WAVECHECK_SUCCEEDS(__hipPushCallConfiguration, dim3, dim3, size_t, hipStream_t)
WAVECHECK_SUCCEEDS(hipDeviceSynchronize)
WAVECHECK_SUCCEEDS(hipEventCreate, hipEvent_t*)
WAVECHECK_SUCCEEDS(hipEventDestroy, hipEvent_t)
WAVECHECK_SUCCEEDS(hipEventElapsedTime, float*, hipEvent_t, hipEvent_t)
WAVECHECK_SUCCEEDS(hipEventQuery, hipEvent_t)
WAVECHECK_SUCCEEDS(hipEventRecord, hipEvent_t, hipStream_t)
WAVECHECK_SUCCEEDS(hipFree, void*)
WAVECHECK_SUCCEEDS(hipGetDevice, int*)
WAVECHECK_SUCCEEDS(hipGetDeviceCount, int*)
WAVECHECK_SUCCEEDS(hipGetDeviceProperties, hipDeviceProp_t*, int)
WAVECHECK_SUCCEEDS(hipGraphDestroy, hipGraph_t)
WAVECHECK_SUCCEEDS(hipGraphExecDestroy, hipGraphExec_t)
WAVECHECK_SUCCEEDS(hipGraphInstantiateWithFlags, hipGraphExec_t*, hipGraph_t, unsigned long long)
WAVECHECK_SUCCEEDS(hipGraphLaunch, hipGraphExec_t, hipStream_t)
WAVECHECK_SUCCEEDS(hipMalloc, void**, size_t)
WAVECHECK_SUCCEEDS(hipMemAddressFree, void*, size_t)
WAVECHECK_SUCCEEDS(hipMemCreate, hipMemGenericAllocationHandle_t*, size_t,
                   const hipMemAllocationProp*, unsigned long long)
WAVECHECK_SUCCEEDS(hipMemGetInfo, size_t*, size_t*)
WAVECHECK_SUCCEEDS(hipMemRelease, hipMemGenericAllocationHandle_t)
WAVECHECK_SUCCEEDS(hipMemUnmap, void*, size_t)
WAVECHECK_SUCCEEDS(hipMemcpyAsync, void*, const void*, size_t, hipMemcpyKind, hipStream_t)
WAVECHECK_SUCCEEDS(hipRuntimeGetVersion, int*)
WAVECHECK_SUCCEEDS(hipSetDevice, int)
WAVECHECK_SUCCEEDS(hipStreamAddCallback, hipStream_t, hipStreamCallback_t, void*, unsigned)
WAVECHECK_SUCCEEDS(hipStreamBeginCapture, hipStream_t, hipStreamCaptureMode)
WAVECHECK_SUCCEEDS(hipStreamCreateWithFlags, hipStream_t*, unsigned)
WAVECHECK_SUCCEEDS(hipStreamDestroy, hipStream_t)
WAVECHECK_SUCCEEDS(hipStreamEndCapture, hipStream_t, hipGraph_t*)
WAVECHECK_SUCCEEDS(hipStreamIsCapturing, hipStream_t, hipStreamCaptureStatus*)
WAVECHECK_SUCCEEDS(hipStreamSynchronize, hipStream_t)
WAVECHECK_SUCCEEDS(hipThreadExchangeStreamCaptureMode, hipStreamCaptureMode*)
#undef WAVECHECK_SUCCEEDS
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace wavecheck::stand_in
