// Stream capture. A graph is a list of the calls that were captured, and a launch makes them again
// on its own stream, in that order.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <functional>

#include "harness/emulator/runtime/streams.hpp"

namespace wavecheck::emulator {

using GraphNode = std::function<hipError_t(Stream&)>;

[[nodiscard]] bool is_captured(const Stream& stream);

/// For a stream that `is_captured`.
hipError_t add_to_graph(const Stream& stream, GraphNode node);

/// When a function may not be called during a capture. These are ROCm's rules.
enum class CaptureRule : std::uint8_t {
  kUnlessRelaxed,  ///< It allocates, frees, or waits for work that is not captured.
  kNever,          ///< It waits for captured work.
  kNeverImplicit,  ///< The same, for a copy or a fill that names no stream.
};

/// Success if no capture stands in the way. Otherwise those that do are invalidated.
hipError_t check_capture(const char* function, CaptureRule rule);

/// Marks the place that a captured stream has reached.
hipError_t record_in_capture(StreamEvent& event, const Stream& stream);
/// Whether the event was last recorded in a capture that has not ended.
[[nodiscard]] bool is_captured(const StreamEvent& event);
/// For such an event. It draws the stream into the capture.
hipError_t wait_in_capture(const Stream& stream, const StreamEvent& event);

/// Ends every capture, with no graph.
void abandon_captures();

}  // namespace wavecheck::emulator
