// What the files that implement HIP's functions share.
#pragma once

#include <hip/hip_runtime_api.h>

#include <mutex>
#include <new>

#include "harness/emulator/runtime/machine.hpp"

namespace wavecheck::emulator {

/// The error that a stopped device gives; success if it has not stopped.
hipError_t fault_status(const Machine& device);

/// Enters a call's result in the thread's error state.
hipError_t record_status(const Machine& device, hipError_t status);

/// Runs the body of an API function, which takes the machine and gives a hipError_t.
template <typename Body>
hipError_t api_call(const Body& body) {
  Machine& device = machine();
  const std::scoped_lock lock(device.mutex);
  try {
    return record_status(device, body(device));
  } catch (const std::bad_alloc&) {
    return record_status(device, hipErrorOutOfMemory);
  } catch (const ModuleError& error) {
    Diagnostic diagnostic;
    const bool is_sound = dynamic_cast<const Inexecutable*>(&error) != nullptr;
    diagnostic.kind = is_sound ? "unsupported-instruction" : "wrong-target";
    diagnostic.what = error.what();
    device.fail(std::move(diagnostic));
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

/// Stores the answer to a query.
template <typename T, typename Value>
hipError_t answer(T* slot, const Value& value) {
  if (slot == nullptr) return hipErrorInvalidValue;
  *slot = static_cast<T>(value);
  return hipSuccess;
}

}  // namespace wavecheck::emulator
