// Streams and events. Asking whether work is done runs it, so that a loop that polls will end.
#include <array>
#include <chrono>
#include <memory>

#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/graphs.hpp"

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

hipError_t wait_for_stream(const char* function, hipStream_t stream) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    const auto rule = is_captured(queue) ? CaptureRule::kNever : CaptureRule::kUnlessRelaxed;
    if (const hipError_t refusal = check_capture(function, rule)) return refusal;
    device.streams.run(queue);
    return fault_status(device);
  });
}

hipError_t wait_for_event(const char* function, hipEvent_t event) {
  return event_call(event, [&](Machine& device, const StreamEvent& awaited) {
    const auto rule = is_captured(awaited) ? CaptureRule::kNever : CaptureRule::kUnlessRelaxed;
    if (const hipError_t refusal = check_capture(function, rule)) return refusal;
    if (awaited.capture == 0) device.streams.run(Mark(awaited.mark));
    return fault_status(device);
  });
}

hipError_t submit_host_function(Stream& stream, hipHostFn_t function, void* data) {
  if (is_captured(stream)) {
    return add_to_graph(stream,
                        [=](Stream& later) { return submit_host_function(later, function, data); });
  }
  machine().submit(stream, "a host function", [=] { function(data); });
  return hipSuccess;
}

}  // namespace

Stream* find_stream(Machine& device, hipStream_t handle) {
  // hipStreamLegacy and hipStreamPerThread are 1 and 2.
  constexpr std::uintptr_t kPerThread = 2;
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number < kPerThread) return &device.streams.null();
  if (number > kPerThread) return device.streams.find(handle);
  thread_local std::array<Stream*, kDeviceCount> own = {};
  Stream*& stream = own.at(current_ordinal());
  if (stream == nullptr) stream = &device.streams.create(true);
  return stream;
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

int hipGetStreamDeviceId(hipStream_t stream) {
  const Locked device;
  const Stream* found = find_stream(machine(), stream);
  return found == nullptr ? -1 : found->ordinal;
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* ordinal) {
  return stream_call(stream,
                     [&](Machine&, Stream& queue) { return answer(ordinal, queue.ordinal); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return wait_for_stream("hipStreamSynchronize", stream);
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return wait_for_stream("hipStreamQuery", stream);
}

/// It waits for both devices.
hipError_t hipDeviceSynchronize() {
  return api_call([](Machine& device) {
    if (const hipError_t refusal = check_capture("hipDeviceSynchronize", CaptureRule::kNever))
      return refusal;
    device.streams.run_all();
    return fault_status(device);
  });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return stream_call(stream, [&](Machine&, Stream& queue) {
    return function == nullptr ? hipErrorInvalidValue : submit_host_function(queue, function, data);
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return api_call([&](Machine& device) {
    if (event == nullptr) return hipErrorInvalidValue;
    auto created = std::make_unique<StreamEvent>();
    created->ordinal = current_ordinal();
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
      if (is_captured(queue)) return record_in_capture(recorded, queue);
      if (recorded.ordinal != queue.ordinal) return hipErrorInvalidHandle;
      recorded.capture = 0;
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
      if (is_captured(awaited)) return wait_in_capture(queue, awaited);
      if (awaited.capture == 0) device.streams.submit(queue, {}, awaited.mark);
      return hipSuccess;
    });
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return wait_for_event("hipEventSynchronize", event);
}

hipError_t hipEventQuery(hipEvent_t event) {
  return wait_for_event("hipEventQuery", event);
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
