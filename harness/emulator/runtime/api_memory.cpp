#include <cstddef>
#include <cstdint>
#include <memory>

#include "harness/base/host_memory.hpp"
#include "harness/emulator/capture.hpp"
#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/graphs.hpp"

namespace wavecheck::emulator {
namespace {

hipError_t allocate(void** pointer, std::size_t size, Owner owner, bool managed = false) {
  return api_call([&](Machine& device) {
    if (pointer == nullptr) return hipErrorInvalidValue;
    *pointer = nullptr;
    const char* function = owner == Owner::kPinnedHost ? "hipHostMalloc" : "hipMalloc";
    if (const hipError_t refusal = check_capture(function, CaptureRule::kUnlessRelaxed))
      return refusal;
    if (size == 0) return hipSuccess;
    Allocation* allocation = device.memory.allocate(size, owner);
    if (allocation == nullptr) return hipErrorOutOfMemory;
    if (current_ordinal() != 0) device.on_second_device.insert(allocation->serial);
    for (Observer* observer : device.observers.all()) observer->on_allocate(*allocation);
    allocation->host_can_read = managed || owner == Owner::kPinnedHost;
    return answer(pointer, allocation->data);
  });
}

hipError_t copy(void* to, const void* from, std::size_t size, hipStream_t stream, bool wait) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    return submit_copy(device, queue, to, from, size, wait);
  });
}

hipError_t copy_rows(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                     std::size_t width, std::size_t height, hipStream_t stream, bool wait) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    if (width > to_pitch || width > from_pitch) return hipErrorInvalidPitchValue;
    hipError_t status = hipSuccess;
    for (std::size_t row = 0; row < height && status == hipSuccess; ++row) {
      status = submit_copy(device, queue, static_cast<std::byte*>(to) + (row * to_pitch),
                           static_cast<const std::byte*>(from) + (row * from_pitch), width, wait);
    }
    return status;
  });
}

/// As in ROCm and CUDA, even `hipMemset` waits only for memory that the host can read.
template <typename Element>
hipError_t fill(void* to, Element value, std::size_t count, hipStream_t stream, bool wait) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    if (const hipError_t refusal =
            wait ? check_capture("hipMemset", CaptureRule::kNeverImplicit) : hipSuccess)
      return refusal;
    const hipError_t status = submit_fill(device, queue, to, value, sizeof value, count);
    if (status != hipSuccess || !wait) return status;
    const Allocation* target = device.memory.find(to);
    if (target != nullptr && target->host_can_read) device.streams.run(queue);
    return fault_status(device);
  });
}

/// As `api_call`, for a body that takes the memory of a `__device__` or `__constant__` variable.
template <typename Body>
hipError_t variable_call(const void* symbol, const Body& body) {
  return api_call([&](Machine& device) {
    const Registry::Symbol* found = device.registry.find(symbol);
    return found == nullptr ? hipErrorInvalidSymbol : body(found->module->variable(found->name));
  });
}

hipError_t copy_to_symbol(const void* symbol, const void* from, std::size_t size,
                          std::size_t offset, hipStream_t stream, bool wait) {
  return variable_call(symbol, [&](const Allocation& variable) {
    if (offset > variable.size) return hipErrorInvalidValue;
    return copy(variable.data + offset, from, size, stream, wait);
  });
}

hipError_t copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset,
                            hipStream_t stream, bool wait) {
  return variable_call(symbol, [&](const Allocation& variable) {
    if (offset > variable.size) return hipErrorInvalidValue;
    return copy(to, variable.data + offset, size, stream, wait);
  });
}

}  // namespace

using std::size_t;

// As on AMD's devices, the addresses decide the direction of a copy, whatever kind is named.
extern "C" {

hipError_t hipMalloc(void** pointer, size_t size) {
  return allocate(pointer, size, Owner::kDevice);
}

hipError_t hipMallocManaged(void** pointer, size_t size, unsigned /*flags*/) {
  return allocate(pointer, size, Owner::kDevice, /*managed=*/true);
}

hipError_t hipMallocAsync(void** pointer, size_t size, hipStream_t stream) {
  return stream_call(stream, [&](Machine&, const Stream& queue) {
    const OnDevice on(queue.ordinal);
    const OutsideCall even_in_capture;
    return hipMalloc(pointer, size);
  });
}

hipError_t hipHostMalloc(void** pointer, size_t size, unsigned /*flags*/) {
  return allocate(pointer, size, Owner::kPinnedHost);
}

hipError_t hipHostGetDevicePointer(void** pointer, void* host, unsigned /*flags*/) {
  return api_call([&](Machine& device) {
    const Allocation* found = device.memory.find(host);
    const bool pinned = found != nullptr && !found->freed && found->owner == Owner::kPinnedHost;
    return pinned ? answer(pointer, host) : hipErrorInvalidValue;
  });
}

/// The memory is released even if the work that it waited for has faulted.
hipError_t hipFree(void* pointer) {
  return api_call([&](Machine& device) {
    if (const hipError_t refusal = check_capture("hipFree", CaptureRule::kUnlessRelaxed))
      return refusal;
    if (pointer == nullptr) return hipSuccess;
    device.streams.run_all();
    Allocation* allocation = device.allocation_at(pointer);
    if (allocation == nullptr || allocation->owner == Owner::kModule) return hipErrorInvalidValue;
    device.free(*allocation);
    return fault_status(device);
  });
}

hipError_t hipHostFree(void* pointer) {
  return hipFree(pointer);
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    if (pointer == nullptr) return hipSuccess;
    const Allocation* allocation = device.allocation_at(pointer);
    if (allocation == nullptr || allocation->owner != Owner::kDevice) return hipErrorInvalidValue;
    if (is_captured(queue)) {
      keep_with_graph(stream, std::shared_ptr<void>(pointer, [](void* data) {
                        const OutsideCall outside;
                        static_cast<void>(hipFree(data));
                      }));
      return hipSuccess;
    }
    // Straight to the stream, so that a stopped device frees it too.
    device.streams.submit(queue, [&device, pointer, serial = allocation->serial] {
      Allocation* current = device.allocation_at(pointer);
      if (current != nullptr && current->serial == serial) device.free(*current);
    });
    return hipSuccess;
  });
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return api_call([&](Machine&) {
    if (free != nullptr) *free = available_host_bytes();
    if (total != nullptr) *total = total_host_bytes();
    return hipSuccess;
  });
}

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind /*kind*/) {
  return copy(to, from, size, nullptr, true);
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t size, hipMemcpyKind /*kind*/,
                               hipStream_t stream) {
  return copy(to, from, size, stream, true);
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  return copy(to, from, size, stream, false);
}

hipError_t hipMemcpyPeer(void* to, int /*to_device*/, const void* from, int /*from_device*/,
                         size_t size) {
  return copy(to, from, size, nullptr, true);
}

hipError_t hipMemcpyPeerAsync(void* to, int /*to_device*/, const void* from, int /*from_device*/,
                              size_t size, hipStream_t stream) {
  return copy(to, from, size, stream, false);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind /*kind*/) {
  return copy_rows(to, to_pitch, from, from_pitch, width, height, nullptr, true);
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, hipMemcpyKind /*kind*/,
                            hipStream_t stream) {
  return copy_rows(to, to_pitch, from, from_pitch, width, height, stream, false);
}

hipError_t hipMemset(void* to, int value, size_t size) {
  return fill(to, static_cast<std::uint8_t>(value), size, nullptr, true);
}

hipError_t hipMemsetAsync(void* to, int value, size_t size, hipStream_t stream) {
  return fill(to, static_cast<std::uint8_t>(value), size, stream, false);
}

hipError_t hipMemsetD16(hipDeviceptr_t to, std::uint16_t value, size_t count) {
  return fill(to, value, count, nullptr, true);
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, std::uint16_t value, size_t count,
                             hipStream_t stream) {
  return fill(to, value, count, stream, false);
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return fill(to, static_cast<std::uint32_t>(value), count, nullptr, true);
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return fill(to, static_cast<std::uint32_t>(value), count, stream, false);
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return variable_call(symbol,
                       [&](const Allocation& found) { return answer(pointer, found.data); });
}

hipError_t hipGetSymbolSize(size_t* size, const void* symbol) {
  return variable_call(symbol, [&](const Allocation& found) { return answer(size, found.size); });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                             hipMemcpyKind /*kind*/) {
  return copy_to_symbol(symbol, from, size, offset, nullptr, true);
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind /*kind*/, hipStream_t stream) {
  return copy_to_symbol(symbol, from, size, offset, stream, false);
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                               hipMemcpyKind /*kind*/) {
  return copy_from_symbol(to, symbol, size, offset, nullptr, true);
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind /*kind*/, hipStream_t stream) {
  return copy_from_symbol(to, symbol, size, offset, stream, false);
}

}  // extern "C"

}  // namespace wavecheck::emulator
