// What c10's GPU library defines, over the emulated device. PyTorch's hipify ports this file as it
// ports the headers, so the names follow that release. Where releases declare a function
// differently, each form is here.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/impl/CUDAGuardImpl.h>

#include <cstdint>
#include <string>

#include "harness/emulator/ordinals.hpp"
#include "harness/pytorch/api.hpp"

namespace c10::cuda {

namespace {

CUDAStream wrapped(void* stream, DeviceIndex index) {
  const Device device(DeviceType::CUDA, index < 0 ? current_device() : index);
  return CUDAStream(CUDAStream::UNCHECKED,
                    Stream(Stream::UNSAFE, device, reinterpret_cast<StreamId>(stream)));
}

void check_error(int32_t error, const char* file, const char* function, uint32_t line) {
  if (error == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  const std::string reason = cudaGetErrorString(static_cast<cudaError_t>(error));
  throw Error({function, file, line}, "HIP error: " + reason);
}

cudaError_t choose(DeviceIndex index) {
  return wavecheck_torch_exchange_device(index) < 0 ? cudaErrorInvalidDevice : cudaSuccess;
}

}  // namespace

void c10_cuda_check_implementation(int32_t error, const char* file, const char* function,
                                   uint32_t line, bool /*assertions*/) {
  check_error(error, file, function, line);
}
void c10_cuda_check_implementation(int32_t error, const char* file, const char* function, int line,
                                   bool /*assertions*/) {
  check_error(error, file, function, line);
}
#if WAVECHECK_LOGS_ERRORS
CUDAErrorLogCapture::CUDAErrorLogCapture() noexcept = default;
std::string CUDAErrorLogCapture::get_error_log_suffix() noexcept {
  return {};
}
void c10_cuda_check_implementation(int32_t error, const char* file, const char* function,
                                   uint32_t line, bool /*assertions*/,
                                   CUDAErrorLogCapture* /*log*/) {
  check_error(error, file, function, line);
}
#endif
const char* get_cuda_check_suffix() noexcept {
  return "";
}

DeviceIndex device_count() noexcept {
  return wavecheck::emulator::kDeviceCount;
}
DeviceIndex device_count_ensure_non_zero() {
  return device_count();
}
DeviceIndex current_device() {
  return wavecheck::emulator::current_ordinal();
}
bool hasPrimaryContext(DeviceIndex /*index*/) {
  return true;
}
void device_synchronize() {
  C10_CUDA_CHECK(cudaDeviceSynchronize());
}
cudaError_t GetDeviceCount(int* count) {
  *count = static_cast<unsigned char>(device_count());
  return cudaSuccess;
}
cudaError_t GetDevice(DeviceIndex* index) {
  *index = current_device();
  return cudaSuccess;
}
cudaError_t SetDevice(DeviceIndex index) {
  return choose(index);
}
cudaError_t SetDevice(DeviceIndex index, bool /*force*/) {
  return choose(index);
}
cudaError_t MaybeSetDevice(DeviceIndex index) {
  return choose(index);
}
void set_device(DeviceIndex index) {
  C10_CUDA_CHECK(choose(index));
}
void set_device(DeviceIndex index, bool /*force*/) {
  C10_CUDA_CHECK(choose(index));
}
DeviceIndex ExchangeDevice(DeviceIndex index) {
  const DeviceIndex before = current_device();
  C10_CUDA_CHECK(choose(index));
  return before;
}
DeviceIndex MaybeExchangeDevice(DeviceIndex index) {
  return ExchangeDevice(index);
}
void SetTargetDevice() {}

cudaStream_t CUDAStream::stream() const {
  return reinterpret_cast<cudaStream_t>(id());
}
#if WAVECHECK_WAITS_OUT_OF_LINE
void CUDAStream::synchronize() const {
  const wavecheck::emulator::OnDevice on(device_index());
  C10_CUDA_CHECK(cudaStreamSynchronize(stream()));
}
bool CUDAStream::query() const {
  synchronize();
  return true;
}
#endif
CUDAStream getCurrentCUDAStream(DeviceIndex index) {
  return wrapped(wavecheck_torch_stream(index), index);
}
void setCurrentCUDAStream(CUDAStream stream) {
  wavecheck_torch_set_stream(stream.stream(), stream.device_index());
}
CUDAStream getDefaultCUDAStream(DeviceIndex index) {
  return wrapped(nullptr, index);
}
CUDAStream getStreamFromPool(int priority, DeviceIndex index) {
  return wrapped(wavecheck_torch_pool_stream(priority, index), index);
}
CUDAStream getStreamFromPool(bool is_urgent, DeviceIndex index) {
  return wrapped(wavecheck_torch_pool_stream(is_urgent ? -1 : 0, index), index);
}
CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex index) {
  return wrapped(stream, index);
}
std::ostream& operator<<(std::ostream& out, const CUDAStream& stream) {
  return out << stream.unwrap();
}

#if WAVECHECK_NUMBERS_CAPTURES
uint64_t impl::CUDAGuardImpl::getStreamCaptureId(const Stream& stream) const {
  cudaStreamCaptureStatus status;
  unsigned long long id = 0;
  C10_CUDA_CHECK(cudaStreamGetCaptureInfo(CUDAStream(stream), &status, &id));
  return id;
}
#endif

namespace CUDACachingAllocator {
namespace {

/// The interface grows with each release, so these refusals are generated from it.
struct Refusing : CUDAAllocator {
#include "refusals.inc"
};

struct Plain final : Refusing {
  DataPtr allocate(size_t size) { return device()->allocate(size); }
  DeleterFnPtr raw_deleter() const { return wavecheck_torch_free; }
  void copy_data(void* to, const void* from, size_t size) const {
    device()->copy_data(to, from, size);
  }
  void* raw_alloc(size_t size) { return wavecheck_torch_allocate(size); }
  void* raw_alloc_with_stream(size_t size, cudaStream_t /*stream*/) { return raw_alloc(size); }
  void raw_delete(void* data) { wavecheck_torch_free(data); }
  void recordStream(const DataPtr& /*data*/, CUDAStream /*stream*/) {}
  bool initialized() { return true; }
  std::string name() { return "emulated"; }

  static Allocator* device() { return static_cast<Allocator*>(wavecheck_torch_allocator()); }
};

}  // namespace

std::atomic<CUDAAllocator*> allocator = new Plain;

}  // namespace CUDACachingAllocator
}  // namespace c10::cuda
