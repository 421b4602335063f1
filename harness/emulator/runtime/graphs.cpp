#include "harness/emulator/runtime/graphs.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "harness/emulator/capture.hpp"
#include "harness/emulator/runtime/api.hpp"

namespace wavecheck::emulator {
namespace {

struct Graph {
  std::vector<GraphNode> nodes;
  std::vector<std::shared_ptr<void>> resources;
};

struct Capture {
  std::uint64_t id = 0;
  hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
  std::thread::id thread;
  std::uint64_t origin = 0;
  /// By each stream's number: the nodes that its next one comes after.
  std::map<std::uint64_t, Past> streams = {};
  Graph graph = {};
  bool is_invalid = false;

  [[nodiscard]] hipError_t status() const {
    return is_invalid ? hipErrorStreamCaptureInvalidated : hipSuccess;
  }

  [[nodiscard]] bool is_joined() const {
    Past all;
    for (const auto& [number, past] : streams) all.add(past);
    return all.until == streams.at(origin).until;
  }
};

/// By their handles. An executable graph is a copy, which shares the resources.
using GraphTable = std::map<const void*, std::unique_ptr<Graph>>;

/// Under the machine's mutex.
struct Graphs {
  std::list<Capture> captures;
  std::uint64_t begun = 0;
  std::optional<CaptureBreach> breach;
  GraphTable made;
  GraphTable executable;
};

Graphs& graphs() {
  static auto* const state = new Graphs();  // NOLINT(*-owning-memory): as the machine.
  return *state;
}

thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

template <typename Test>
Capture* find_capture(const Test& test) {
  if (machine().streams.is_outside_call()) return nullptr;
  const auto found = std::ranges::find_if(graphs().captures, test);
  return found == graphs().captures.end() ? nullptr : &*found;
}

Capture* capture_of(const Stream& stream) {
  return find_capture([&](const Capture& each) { return each.streams.contains(stream.number); });
}

Capture* capture_of(const StreamEvent& event) {
  return find_capture([&](const Capture& each) { return each.id == event.capture; });
}

Capture* capture_of_handle(void* handle) {
  if (graphs().captures.empty()) return nullptr;
  const Stream* stream = find_stream(machine(), static_cast<hipStream_t>(handle));
  return stream == nullptr ? nullptr : capture_of(*stream);
}

bool restrains_thread(const Capture& capture) {
  if (thread_mode == hipStreamCaptureModeRelaxed || capture.mode == hipStreamCaptureModeRelaxed)
    return false;
  return capture.thread == std::this_thread::get_id() ||
         (thread_mode == hipStreamCaptureModeGlobal && capture.mode == thread_mode);
}

bool is_mode(hipStreamCaptureMode mode) {
  return mode == hipStreamCaptureModeGlobal || mode == hipStreamCaptureModeThreadLocal ||
         mode == hipStreamCaptureModeRelaxed;
}

template <typename Handle>
hipError_t enter_graph(GraphTable& table, Graph graph, Handle* handle) {
  auto held = std::make_unique<Graph>(std::move(graph));
  *handle = reinterpret_cast<Handle>(held.get());
  table.emplace(*handle, std::move(held));
  return hipSuccess;
}

hipError_t destroy_graph(GraphTable& table, const void* handle) {
  // It leaves the table first, since its resources call HIP as they go.
  return api_call(
      [&](Machine&) { return table.extract(handle).empty() ? hipErrorInvalidValue : hipSuccess; });
}

}  // namespace

bool is_captured(const Stream& stream) {
  return capture_of(stream) != nullptr;
}

bool is_captured(const StreamEvent& event) {
  return capture_of(event) != nullptr;
}

hipError_t add_to_graph(const Stream& stream, GraphNode node) {
  Capture& capture = *capture_of(stream);
  capture.graph.nodes.push_back(std::move(node));
  capture.streams[stream.number].until[stream.number] = capture.graph.nodes.size();
  return capture.status();
}

hipError_t check_capture(const char* function, CaptureRule rule) {
  if (machine().streams.is_outside_call()) return hipSuccess;
  bool is_refused = false;
  for (Capture& capture : graphs().captures) {
    if (rule == CaptureRule::kUnlessRelaxed && !restrains_thread(capture)) continue;
    is_refused = capture.is_invalid = true;
  }
  if (!is_refused) return hipSuccess;
  if (!graphs().breach) graphs().breach = CaptureBreach::here(function);
  return rule == CaptureRule::kNeverImplicit ? hipErrorStreamCaptureImplicit
                                             : hipErrorStreamCaptureUnsupported;
}

hipError_t record_in_capture(StreamEvent& event, const Stream& stream) {
  Capture& capture = *capture_of(stream);
  event.capture = capture.id;
  event.mark = {.stream = nullptr, .past = capture.streams[stream.number]};
  event.reached = nullptr;
  return capture.status();
}

hipError_t wait_in_capture(const Stream& stream, const StreamEvent& event) {
  if (stream.is_null) return hipErrorInvalidHandle;
  Capture& capture = *capture_of(event);
  if (Capture* own = capture_of(stream); own != nullptr && own != &capture) {
    own->is_invalid = capture.is_invalid = true;
    return hipErrorStreamCaptureMerge;
  }
  capture.streams[stream.number].add(event.mark.past);
  return capture.status();
}

void abandon_captures() {
  const std::list<Capture> ended = std::exchange(graphs().captures, {});
}

bool is_capturing(void* stream) {
  const Locked device;
  return capture_of_handle(stream) != nullptr;
}

std::optional<CaptureBreach> take_capture_breach() {
  const Locked device;
  return std::exchange(graphs().breach, std::nullopt);
}

void keep_with_graph(void* stream, std::shared_ptr<void> resource) {
  const Locked device;
  if (Capture* capture = capture_of_handle(stream))
    capture->graph.resources.push_back(std::move(resource));
}

extern "C" {

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
  return stream_call(stream, [&](Machine&, const Stream& queue) {
    if (queue.is_null) return hipErrorStreamCaptureUnsupported;
    if (!is_mode(mode)) return hipErrorInvalidValue;
    if (is_captured(queue)) return hipErrorIllegalState;
    graphs().captures.push_back(
        {++graphs().begun, mode, std::this_thread::get_id(), queue.number, {{queue.number, {}}}});
    return hipSuccess;
  });
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return stream_call(stream, [&](Machine&, const Stream& queue) {
    if (graph == nullptr) return hipErrorInvalidValue;
    *graph = nullptr;
    Capture* capture = capture_of(queue);
    if (capture == nullptr) return hipErrorIllegalState;
    if (capture->origin != queue.number) return hipErrorStreamCaptureUnmatched;
    if (capture->mode != hipStreamCaptureModeRelaxed &&
        capture->thread != std::this_thread::get_id())
      return hipErrorStreamCaptureWrongThread;
    Capture ended = std::move(*capture);
    graphs().captures.remove_if([&](const Capture& each) { return each.id == ended.id; });
    if (ended.is_invalid) return ended.status();
    if (!ended.is_joined()) return hipErrorStreamCaptureUnjoined;
    return enter_graph(graphs().made, std::move(ended.graph), graph);
  });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                   unsigned long long* id) {  // NOLINT(*-runtime-int)
  return stream_call(stream, [&](Machine&, const Stream& queue) {
    const Capture* capture = capture_of(queue);
    if (capture == nullptr) return answer(status, hipStreamCaptureStatusNone);
    if (id != nullptr) *id = capture->id;
    return answer(status, capture->is_invalid ? hipStreamCaptureStatusInvalidated
                                              : hipStreamCaptureStatusActive);
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return hipStreamGetCaptureInfo(stream, status, nullptr);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return api_call([&](Machine&) {
    if (mode == nullptr || !is_mode(*mode)) return hipErrorInvalidValue;
    std::swap(*mode, thread_mode);
    return hipSuccess;
  });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long /*flags*/) {  // NOLINT(*-runtime-int)
  return api_call([&](Machine&) {
    const auto found = graphs().made.find(graph);
    if (executable == nullptr || found == graphs().made.end()) return hipErrorInvalidValue;
    return enter_graph(graphs().executable, *found->second, executable);
  });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*failed*/, char* /*log*/, std::size_t /*size*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return stream_call(stream, [&](Machine& device, Stream& queue) {
    const auto found = graphs().executable.find(executable);
    if (found == graphs().executable.end()) return hipErrorInvalidValue;
    for (const GraphNode& node : found->second->nodes) {
      const hipError_t status = node(queue);
      if (status == hipSuccess) continue;
      // Its ranges were checked when it was captured.
      if (status != hipErrorInvalidValue) return status;
      device.fail({.kind = "use-after-free", .what = "a graph copies or fills freed memory"});
      return fault_status(device);
    }
    return hipSuccess;
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return destroy_graph(graphs().made, graph);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return destroy_graph(graphs().executable, executable);
}

}  // extern "C"

}  // namespace wavecheck::emulator
