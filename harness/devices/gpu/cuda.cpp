#include <cuda.h>
#include <fmt/format.h>

#include <bit>

#include "harness/devices/gpu/vendor.hpp"
#include "harness/devices/hip/runtime.hpp"

// NOLINTNEXTLINE: the runtime exports it under this name, and declares it to nvcc alone.
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, std::size_t, cudaStream_t);

namespace wavecheck::devices::vendor {
namespace {

template <typename Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  // The oldest release we build with. These functions have not changed since.
  constexpr unsigned kInterfaceVersion = 12000;
  const cudaError_t error =
      cudaGetDriverEntryPointByVersion(name, &function, kInterfaceVersion, cudaEnableDefault);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  require(error, fmt::format("find {}", name));
  if (function == nullptr) throw Unavailable(fmt::format("the driver has no {}", name));
  return reinterpret_cast<Function*>(function);
}

/// Found through the runtime, so that the library builds and loads where there is no driver.
struct Driver {
#define WAVECHECK_DRIVER_FUNCTION(name) driver_function<decltype(name)>(#name)
  decltype(&cuGetErrorName) error_name = WAVECHECK_DRIVER_FUNCTION(cuGetErrorName);
  decltype(&cuMemGetAllocationGranularity) granularity =
      WAVECHECK_DRIVER_FUNCTION(cuMemGetAllocationGranularity);
  decltype(&cuMemAddressReserve) reserve = WAVECHECK_DRIVER_FUNCTION(cuMemAddressReserve);
  decltype(&cuMemAddressFree) free = WAVECHECK_DRIVER_FUNCTION(cuMemAddressFree);
  decltype(&cuMemCreate) create = WAVECHECK_DRIVER_FUNCTION(cuMemCreate);
  decltype(&cuMemRelease) release = WAVECHECK_DRIVER_FUNCTION(cuMemRelease);
  decltype(&cuMemMap) map = WAVECHECK_DRIVER_FUNCTION(cuMemMap);
  decltype(&cuMemUnmap) unmap = WAVECHECK_DRIVER_FUNCTION(cuMemUnmap);
  decltype(&cuMemSetAccess) set_access = WAVECHECK_DRIVER_FUNCTION(cuMemSetAccess);
#undef WAVECHECK_DRIVER_FUNCTION
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

void require_driver(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  driver().error_name(result, &name);
  throw Unavailable(fmt::format("cannot {}: {}", action, name == nullptr ? "unknown error" : name));
}

CUmemLocation location_of(int device) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = device;
  return location;
}

CUmemAllocationProp memory_on(int device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = location_of(device);
  return properties;
}

CUdeviceptr native(std::byte* address) {
  return std::bit_cast<CUdeviceptr>(address);
}

}  // namespace

std::string flavor() {
  return "cuda";
}

std::string runtime_name() {
  int version = 0;
  require(cudaRuntimeGetVersion(&version), "read the runtime's version");
  return fmt::format("CUDA {}.{}", version / 1000, version / 10 % 100);
}

hipError_t push_call_configuration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                   hipStream_t stream) {
  return static_cast<hipError_t>(__cudaPushCallConfiguration(grid, block, shared_bytes, stream));
}

Symbols symbols() {
  return {"__cudaPushCallConfiguration", "cudaGetLastError", "cudaPeekAtLastError"};
}

std::vector<Redirection> launch_functions() {
  return {};
}

hipError_t add_callback(hipStream_t stream, Callback callback, void* data) {
  return cudaStreamAddCallback(stream, callback, data, 0);
}

std::size_t granularity(int device) {
  const CUmemAllocationProp properties = memory_on(device);
  std::size_t size = 0;
  require_driver(driver().granularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                 "manage virtual memory");
  return size;
}

std::byte* reserve_addresses(std::size_t size) {
  CUdeviceptr address = 0;
  require_driver(driver().reserve(&address, size, 0, 0, 0), "reserve addresses");
  return std::bit_cast<std::byte*>(address);
}

void free_addresses(std::byte* address, std::size_t size) {
  driver().free(native(address), size);
}

MemoryHandle create_memory(std::size_t size, int device) {
  const CUmemAllocationProp properties = memory_on(device);
  CUmemGenericAllocationHandle memory = 0;
  require_driver(driver().create(&memory, size, &properties, 0), "allocate device memory");
  return memory;
}

void release_memory(MemoryHandle memory) {
  driver().release(memory);
}

void map(std::byte* address, std::size_t size, MemoryHandle memory) {
  require_driver(driver().map(native(address), size, 0, memory, 0), "map device memory");
}

void unmap(std::byte* address, std::size_t size) {
  driver().unmap(native(address), size);
}

void allow_access(std::byte* address, std::size_t size, int device) {
  const CUmemAccessDesc access{location_of(device), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  require_driver(driver().set_access(native(address), size, &access, 1),
                 "open device memory to access");
}

}  // namespace wavecheck::devices::vendor
