// What ATen's GPU library defines for kernels' host code, and the GPU's part of the stable ABI.
// PyTorch's hipify ports this file too.
#include <ATen/EmptyTensor.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/cuda/CUDAGuard.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "harness/emulator/ordinals.hpp"
#include "harness/pytorch/api.hpp"

namespace {

using wavecheck::emulator::kDeviceCount;

int ordinal_of(std::optional<at::Device> device) {
  const int index = device ? device->index() : -1;
  TORCH_CHECK(index < kDeviceCount, "HIP error: invalid device ordinal");
  return index < 0 ? wavecheck::emulator::current_ordinal() : index;
}

/// Of the stable ABI.
struct StreamGuard {
  wavecheck::emulator::OnDevice on;
  int32_t index;
  void* before;
};

}  // namespace

namespace at::cuda {

cudaDeviceProp* getDeviceProperties(DeviceIndex index) {
  TORCH_CHECK(index < kDeviceCount, "HIP error: invalid device ordinal");
  static cudaDeviceProp properties = [] {
    cudaDeviceProp found;
    C10_CUDA_CHECK(cudaGetDeviceProperties(&found, 0));
    return found;
  }();
  return &properties;
}
cudaDeviceProp* getCurrentDeviceProperties() {
  return getDeviceProperties(0);
}
int warp_size() {
  return getDeviceProperties(0)->warpSize;
}
bool canDeviceAccessPeer(DeviceIndex /*index*/, DeviceIndex /*peer*/) {
  return false;
}
Allocator* getCUDADeviceAllocator() {
  return static_cast<Allocator*>(wavecheck_torch_allocator());
}

namespace detail {
const Generator& getDefaultCUDAGenerator(DeviceIndex index) {
  return at::detail::getCUDAHooks().getDefaultGenerator(index);
}
}  // namespace detail
}  // namespace at::cuda

namespace at {

// The device's generators are of a class that knows no GPU header. Callers cast them to this one
// unchecked, so these use only what the two have in common.

DeviceType CUDAGeneratorImpl::device_type() {
  return kCUDA;
}
std::pair<uint64_t, uint64_t> CUDAGeneratorImpl::philox_engine_inputs(uint64_t increment) {
  c10::GeneratorImpl* volatile common = this;
  const uint64_t offset = common->get_offset();
  common->set_offset(offset + ((increment + 3) / 4 * 4));
  return {common->current_seed(), offset};
}
PhiloxCudaState CUDAGeneratorImpl::philox_cuda_state(uint64_t increment) {
  const auto [seed, offset] = philox_engine_inputs(increment);
  return {seed, offset};
}

namespace detail {

TensorBase empty_cuda(IntArrayRef sizes, ScalarType dtype, std::optional<Device> device,
                      std::optional<MemoryFormat> format) {
  const wavecheck::emulator::OnDevice on(ordinal_of(device));
  return empty_generic(sizes, at::cuda::getCUDADeviceAllocator(), DispatchKeySet(DispatchKey::CUDA),
                       dtype, format);
}
TensorBase empty_cuda(IntArrayRef sizes, std::optional<ScalarType> dtype,
                      std::optional<Layout> /*layout*/, std::optional<Device> device,
                      std::optional<bool> /*pin*/, std::optional<MemoryFormat> format) {
  return empty_cuda(sizes, c10::dtype_or_default(dtype), device, format);
}
TensorBase empty_cuda(IntArrayRef sizes, const TensorOptions& options) {
  return empty_cuda(sizes, options.dtype().toScalarType(), options.device_opt(),
                    options.memory_format_opt());
}
TensorBase empty_strided_cuda(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype,
                              std::optional<Device> device) {
  const wavecheck::emulator::OnDevice on(ordinal_of(device));
  return empty_strided_generic(sizes, strides, at::cuda::getCUDADeviceAllocator(),
                               DispatchKeySet(DispatchKey::CUDA), dtype);
}
TensorBase empty_strided_cuda(IntArrayRef sizes, IntArrayRef strides,
                              std::optional<ScalarType> dtype, std::optional<Layout> /*layout*/,
                              std::optional<Device> device, std::optional<bool> /*pin*/) {
  return empty_strided_cuda(sizes, strides, c10::dtype_or_default(dtype), device);
}
TensorBase empty_strided_cuda(IntArrayRef sizes, IntArrayRef strides,
                              const TensorOptions& options) {
  return empty_strided_cuda(sizes, strides, options.dtype().toScalarType(), options.device_opt());
}

}  // namespace detail
}  // namespace at

// In the stable ABI, 0 is success.
extern "C" {

int32_t aoti_torch_get_current_cuda_stream(int32_t index, void** stream) {
  if (index >= kDeviceCount) return 1;
  *stream = wavecheck_torch_stream(index);
  return 0;
}
int32_t torch_set_current_cuda_stream(void* stream, int32_t index) {
  if (index >= kDeviceCount) return 1;
  wavecheck_torch_set_stream(stream, index);
  return 0;
}
int32_t torch_get_cuda_stream_from_pool(bool is_urgent, int32_t index, void** stream) {
  if (index >= kDeviceCount) return 1;
  *stream = wavecheck_torch_pool_stream(is_urgent ? -1 : 0, index);
  return 0;
}
int32_t torch_cuda_stream_synchronize(void* stream, int32_t /*index*/) {
  return cudaStreamSynchronize(static_cast<cudaStream_t>(stream)) != cudaSuccess;
}
/// The guard is the device that was current.
int32_t aoti_torch_create_cuda_guard(int32_t index, void** guard) {
  const int before = wavecheck_torch_exchange_device(index);
  if (before >= 0) *guard = new int(before);
  return before < 0;
}
int32_t aoti_torch_cuda_guard_set_index(void* /*guard*/, int32_t index) {
  return wavecheck_torch_exchange_device(index) < 0;
}
int32_t aoti_torch_delete_cuda_guard(void* guard) {
  const std::unique_ptr<int> before(static_cast<int*>(guard));
  return wavecheck_torch_exchange_device(*before) < 0;
}
int32_t aoti_torch_create_cuda_stream_guard(void* stream, int32_t index, void** guard) {
  if (index >= kDeviceCount) return 1;
  if (index < 0) index = wavecheck::emulator::current_ordinal();
  *guard =
      new StreamGuard{wavecheck::emulator::OnDevice(index), index, wavecheck_torch_stream(index)};
  return torch_set_current_cuda_stream(stream, index);
}
int32_t aoti_torch_delete_cuda_stream_guard(void* guard) {
  const std::unique_ptr<StreamGuard> held(static_cast<StreamGuard*>(guard));
  return torch_set_current_cuda_stream(held->before, held->index);
}
int32_t torch_c10_cuda_check_msg(int32_t error, const char* /*file*/, const char* /*function*/,
                                 uint32_t /*line*/, bool /*assertions*/, char** message) {
  *message = nullptr;
  if (error == cudaSuccess) return 0;
  static_cast<void>(cudaGetLastError());
  const std::string reason = cudaGetErrorString(static_cast<cudaError_t>(error));
  *message = strdup(("HIP error: " + reason).c_str());
  return 0;
}
void torch_c10_cuda_free_error_msg(char* message) {
  std::free(message);
}
}
