// Offers the index_put_accumulate kernels to the harness.
#include <string>

#include "kernels/indexing/index_put.hpp"
#include "property_tests/bindings/convert.hpp"

namespace wavecheck::bindings {
namespace {

int run_index_put(module::Call& call) {
  kernels::IndexPutArguments arguments;
  arguments.dst = tensor_of(call.input("dst"));
  arguments.values = tensor_of(call.input("values"));
  for (int axis = 0; axis < kernels::kMaxRank; ++axis) {
    const std::string name = "index" + std::to_string(axis);
    if (call.has_input(name.c_str())) arguments.indices[axis] = tensor_of(call.input(name.c_str()));
  }
  call.output_in_place("y", "dst");
  // A graph cannot wait for the range check.
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  if (const hipError_t status = hipStreamIsCapturing(stream_of(call), &capture)) return status;
  arguments.trust_indices = capture != hipStreamCaptureStatusNone;

  kernels::IndexPutWorkspace workspace;
  workspace.bytes = kernels::index_put_workspace_bytes(arguments);
  if (workspace.bytes > 0) workspace.data = call.workspace(workspace.bytes);
  return kernels::index_put_accumulate(arguments, workspace, stream_of(call));
}

module::Binding bind_index_put() {
  module::Binding binding;
  binding.op = "index_put_accumulate";
  binding.forward = run_index_put;
  binding.bit_exact = true;
  binding.capturable = true;
  return binding;
}

const module::Registration kIndexPut(bind_index_put());

}  // namespace
}  // namespace wavecheck::bindings
