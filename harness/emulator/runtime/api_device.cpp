// Queries about the devices, whose structs and enumerators differ between releases of HIP. So an
// extension, which may have newer headers than the emulator, links a copy that was compiled for
// those. From HIP 6 on, macros rename hipGetDeviceProperties, and with it the definition here.
#include <hip/hip_version.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <optional>
#include <string>

#include "harness/emulator/runtime/api.hpp"

namespace wavecheck::emulator {
namespace {

/// The runtime reports this for a grid's y and z, whether or not it enforces it.
constexpr int kAdvisoryGridExtent = 65536;
constexpr int kRegistersPerBlock = 65536;
constexpr int kMebibyte = 1 << 20;
constexpr int kKilohertzInGigahertz = 1000000;

std::size_t total_bytes() {
  std::size_t total = 0;
  static_cast<void>(hipMemGetInfo(nullptr, &total));
  return total;
}

/// As `api_call`, for a body that takes the properties of a device.
template <typename Body>
hipError_t properties_call(int ordinal, const Body& body) {
  return api_call([&](Machine& device) {
    if (!is_ordinal(ordinal)) return hipErrorInvalidDevice;
    const Profile& profile = device.profile();
    static const std::size_t kTotalBytes = total_bytes();
    hipDeviceProp_t properties{};
    profile.product.copy(std::data(properties.name), sizeof properties.name - 1);
    const std::string id = std::string(profile.name).append(profile.target_features);
    id.copy(std::data(properties.gcnArchName), sizeof properties.gcnArchName - 1);
    properties.totalGlobalMem = kTotalBytes;
    properties.sharedMemPerBlock = profile.shared_bytes;
    properties.maxSharedMemoryPerMultiProcessor = profile.shared_bytes;
    properties.regsPerBlock = kRegistersPerBlock;
    properties.warpSize = profile.wave_size;
    properties.maxThreadsPerBlock = kMaxThreadsPerBlock;
    properties.maxThreadsPerMultiProcessor = kMaxThreadsPerMultiprocessor;
    std::ranges::fill(properties.maxThreadsDim, kMaxThreadsPerBlock);
    std::ranges::fill(properties.maxGridSize, kAdvisoryGridExtent);
    properties.maxGridSize[0] = std::numeric_limits<int>::max();
    properties.major = profile.generation;
    properties.minor = profile.minor_version;
    properties.multiProcessorCount = profile.multiprocessors;
    properties.concurrentKernels = properties.canMapHostMemory = properties.managedMemory = 1;
    properties.l2CacheSize = profile.l2_mebibytes * kMebibyte;
    properties.clockRate = static_cast<int>(profile.gigahertz * kKilohertzInGigahertz);
    properties.totalConstMem = std::numeric_limits<int>::max();
#if HIP_VERSION_MAJOR >= 6
    properties.sharedMemPerBlockOptin = profile.shared_bytes;
    properties.sharedMemPerMultiprocessor = profile.shared_bytes;
    properties.regsPerMultiprocessor = kRegistersPerBlock;
    properties.unifiedAddressing = 1;
#endif
    return body(properties);
  });
}

std::optional<std::size_t> attribute_of(const hipDeviceProp_t& device, hipDeviceAttribute_t which) {
  switch (which) {
    case hipDeviceAttributeWarpSize: return device.warpSize;
    case hipDeviceAttributeMultiprocessorCount: return device.multiProcessorCount;
    case hipDeviceAttributeMaxThreadsPerBlock: return device.maxThreadsPerBlock;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return device.maxThreadsPerMultiProcessor;
    case hipDeviceAttributeMaxBlockDimX: return device.maxThreadsDim[0];
    case hipDeviceAttributeMaxBlockDimY: return device.maxThreadsDim[1];
    case hipDeviceAttributeMaxBlockDimZ: return device.maxThreadsDim[2];
    case hipDeviceAttributeMaxGridDimX: return device.maxGridSize[0];
    case hipDeviceAttributeMaxGridDimY: return device.maxGridSize[1];
    case hipDeviceAttributeMaxGridDimZ: return device.maxGridSize[2];
    case hipDeviceAttributeSharedMemPerBlockOptin:
    case hipDeviceAttributeMaxSharedMemoryPerMultiprocessor:
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return device.sharedMemPerBlock;
    case hipDeviceAttributeMaxRegistersPerMultiprocessor:
    case hipDeviceAttributeMaxRegistersPerBlock: return device.regsPerBlock;
    case hipDeviceAttributeL2CacheSize: return device.l2CacheSize;
    case hipDeviceAttributeClockRate: return device.clockRate;
    case hipDeviceAttributeTotalConstantMemory: return device.totalConstMem;
    case hipDeviceAttributeIntegrated: return device.integrated;
    case hipDeviceAttributeComputeCapabilityMajor: return device.major;
    case hipDeviceAttributeComputeCapabilityMinor: return device.minor;
    case hipDeviceAttributeConcurrentKernels: return device.concurrentKernels;
    case hipDeviceAttributeCanMapHostMemory: return device.canMapHostMemory;
    case hipDeviceAttributeManagedMemory: return device.managedMemory;
    case hipDeviceAttributeCooperativeLaunch: return device.cooperativeLaunch;
    default: return std::nullopt;
  }
}

}  // namespace

extern "C" {

hipError_t hipInit(unsigned flags) {
  return api_call([&](Machine&) { return flags == 0 ? hipSuccess : hipErrorInvalidValue; });
}

hipError_t hipGetDeviceCount(int* count) {
  return api_call([&](Machine&) { return answer(count, kDeviceCount); });
}

hipError_t hipGetDevice(int* ordinal) {
  return api_call([&](Machine&) { return answer(ordinal, current_ordinal()); });
}

hipError_t hipSetDevice(int ordinal) {
  return api_call([&](Machine&) {
    return is_ordinal(ordinal) ? answer(&current_ordinal(), ordinal) : hipErrorInvalidDevice;
  });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int ordinal) {
  return properties_call(ordinal,
                         [&](const hipDeviceProp_t& found) { return answer(properties, found); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int ordinal) {
  return properties_call(ordinal, [&](const hipDeviceProp_t& properties) {
    const auto found = attribute_of(properties, attribute);
    return found ? answer(value, *found) : hipErrorNotSupported;
  });
}

hipError_t hipDeviceCanAccessPeer(int* can_access, int ordinal, int peer) {
  return api_call([&](Machine&) {
    return is_ordinal(ordinal) && is_ordinal(peer) ? answer(can_access, 0) : hipErrorInvalidDevice;
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api_call([&](Machine&) {
    if (least != nullptr) *least = 1;
    if (greatest != nullptr) *greatest = -1;
    return hipSuccess;
  });
}

/// The version of the headers, since that is what decides the layout of HIP's structs.
hipError_t hipRuntimeGetVersion(int* version) {
  return api_call([&](Machine&) { return answer(version, HIP_VERSION); });
}

hipError_t hipDriverGetVersion(int* version) {
  return hipRuntimeGetVersion(version);
}

}  // extern "C"

}  // namespace wavecheck::emulator
