// Streams and events. Asking whether work is done runs it, so that a loop that polls will end.
#include <chrono>
#include <memory>

#include "harness/emulator/runtime/api.hpp"

namespace wavecheck::emulator {
namespace {

using Clock = StreamEvent::Clock;

/// As `api_call`, for a body that takes an event too.
template <typename Body>
hipError_t event_call(hipEvent_t handle, const Body& body) {
  return api_call([&](Machine& device) {
    const auto found = device.events.find(handle);
    return found == device.events.end() ? hipErrorInvalidHandle : body(device, *found->second);
  });
}

}  // namespace

Stream* find_stream(Machine& device, hipStream_t handle) {
  // hipStreamLegacy and hipStreamPerThread are 1 and 2.
  constexpr std::uintptr_t kPerThread = 2;
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number < kPerThread) return &device.streams.null();
  if (number > kPerThread) return device.streams.find(handle);
  thread_local Stream& own = device.streams.create(true);
  return &own;
}

extern "C" {

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return api_call([&](Machine& device) {
    if (stream == nullptr || flags > hipStreamNonBlocking) return hipErrorInvalidValue;
    Stream& created = device.streams.create(flags != hipStreamNonBlocking);
    created.priority = priority;
    return answer(stream, reinterpret_cast<hipStream_t>(&created));
  });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamCreate(hipStream_t* stream) {
  return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return api_call([&](Machine& device) {
    Stream* found = device.streams.find(stream);
    if (found == nullptr) return hipErrorInvalidHandle;
    device.streams.destroy(*found);
    return hipSuccess;
  });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return stream_call(stream, [&](Machine&, Stream& queue) {
    return answer(flags, queue.blocking ? hipStreamDefault : hipStreamNonBlocking);
  });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return stream_call(stream,
                     [&](Machine&, Stream& queue) { return answer(priority, queue.priority); });
}

int hipGetStreamDeviceId(hipStream_t /*stream*/) {
  return 0;
}

// There are no graphs, so no stream is ever being captured.

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return stream_call(stream,
                     [&](Machine&, Stream&) { return answer(status, hipStreamCaptureStatusNone); });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                   unsigned long long* /*id*/) {  // NOLINT(*-runtime-int)
  return hipStreamIsCapturing(stream, status);
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return stream_call(stream, [](Machine& device, Stream& queue) {
    device.streams.run(queue);
    return fault_status(device);
  });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return hipStreamSynchronize(stream);
}

hipError_t hipDeviceSynchronize() {
  return api_call([](Machine& device) {
    device.streams.run_all();
    return fault_status(device);
  });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    if (function == nullptr) return hipErrorInvalidValue;
    device.submit(queue, "a host function", [=] { function(data); });
    return hipSuccess;
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return api_call([&](Machine& device) {
    if (event == nullptr) return hipErrorInvalidValue;
    auto created = std::make_unique<StreamEvent>();
    created->timed = (flags & hipEventDisableTiming) == 0;
    *event = reinterpret_cast<hipEvent_t>(created.get());
    device.events.emplace(*event, std::move(created));
    return hipSuccess;
  });
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, 0);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return api_call([&](Machine& device) {
    return device.events.erase(event) == 1 ? hipSuccess : hipErrorInvalidHandle;
  });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return event_call(event, [&](Machine&, StreamEvent& recorded) {
    return stream_call(stream, [&](Machine& device, Stream& queue) {
      recorded.reached = std::make_shared<Clock::time_point>();
      device.submit(queue, "an event", [reached = recorded.reached] { *reached = Clock::now(); });
      recorded.mark = queue.end();
      return hipSuccess;
    });
  });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return event_call(event, [&](Machine&, const StreamEvent& awaited) {
    return stream_call(stream, [&](Machine& device, Stream& queue) {
      device.streams.submit(queue, {}, awaited.mark);
      return hipSuccess;
    });
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return event_call(event, [](Machine& device, const StreamEvent& awaited) {
    device.streams.run(Mark(awaited.mark));
    return fault_status(device);
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return hipEventSynchronize(event);
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return event_call(start, [&](Machine&, const StreamEvent& first) {
    return event_call(stop, [&](Machine&, const StreamEvent& second) {
      for (const StreamEvent* event : {&first, &second}) {
        if (!event->timed || !event->reached) return hipErrorInvalidHandle;
        if (*event->reached == Clock::time_point()) return hipErrorNotReady;
      }
      const std::chrono::duration<float, std::milli> elapsed = *second.reached - *first.reached;
      return answer(milliseconds, elapsed.count());
    });
  });
}

}  // extern "C"

}  // namespace wavecheck::emulator
