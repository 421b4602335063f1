// What the files that implement HIP's functions share.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>

#include "harness/emulator/runtime/machine.hpp"

namespace wavecheck::emulator {

/// The calling thread's error state.
struct ThreadErrors {
  hipError_t last = hipSuccess;    ///< For hipGetLastError.
  hipError_t latest = hipSuccess;  ///< Of the latest call, whether it failed or not.
};
inline thread_local ThreadErrors thread_errors;

/// The error that a stopped device gives; success if it has not stopped.
hipError_t fault_status(const Machine& device);

/// Enters a call's result in the thread's error state.
hipError_t record_status(const Machine& device, hipError_t status);

/// Under watch.hpp, runs what was just launched and revives the device. Gives the call's result.
hipError_t settle_if_watched(hipError_t status);

/// As it ends, it tells watch.hpp's listener the thread's news. It must outlive the lock.
struct Telling {
  Telling() = default;
  Telling(const Telling&) = delete;
  Telling& operator=(const Telling&) = delete;
  ~Telling();
};

/// Runs the body of an API function, which takes the machine and gives a hipError_t.
template <typename Body>
hipError_t api_call(const Body& body) {
  Machine& device = machine();
  const Telling telling;
  const std::scoped_lock lock(device.mutex);
  try {
    return record_status(device, body(device));
  } catch (const std::bad_alloc&) {
    return record_status(device, hipErrorOutOfMemory);
  } catch (const ModuleError& error) {
    const bool is_sound = dynamic_cast<const Inexecutable*>(&error) != nullptr;
    device.fail(
        {.kind = is_sound ? "unsupported-instruction" : "wrong-target", .what = error.what()});
    return record_status(device, fault_status(device));
  }
}

/// Null for a handle that is not a live stream's.
Stream* find_stream(Machine& device, hipStream_t handle);

/// As `api_call`, for a body that takes a stream too.
template <typename Body>
hipError_t stream_call(hipStream_t handle, const Body& body) {
  return api_call([&](Machine& device) {
    Stream* stream = find_stream(device, handle);
    return stream == nullptr ? hipErrorContextIsDestroyed : body(device, *stream);
  });
}

/// Whether the emulator has such a device.
inline bool is_ordinal(int ordinal) {
  return ordinal >= 0 && ordinal < kDeviceCount;
}

/// Stores the answer to a query.
template <typename T, typename Value>
hipError_t answer(T* slot, const Value& value) {
  if (slot == nullptr) return hipErrorInvalidValue;
  *slot = static_cast<T>(value);
  return hipSuccess;
}

// Copies and fills check their ranges at once and queue the work. A range that leaves its
// allocation gives hipErrorInvalidValue.

/// Ordinary host memory is done with on return, as HIP promises: a source is copied aside unless
/// the caller `will_wait`, and for a destination the stream is waited for.
hipError_t submit_copy(Machine& device, Stream& stream, void* to, const void* from,
                       std::size_t size, bool will_wait, std::string_view name = "a copy");

/// Stores the low `element_size` bytes of `value`, `count` times.
hipError_t submit_fill(Machine& device, Stream& stream, void* to, std::uint32_t value,
                       std::size_t element_size, std::size_t count);

}  // namespace wavecheck::emulator
