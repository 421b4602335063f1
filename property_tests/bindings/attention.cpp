// Offers the variable-length attention kernels to the harness.
#include "kernels/attention/attention.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/attention/matrix/launch.hpp"
#include "property_tests/bindings/convert.hpp"

namespace wavecheck::bindings {
namespace {

using kernels::Scalar;

kernels::AttentionInputs inputs_of(const module::Call& call) {
  return {tensor_of(call.input("q")),    tensor_of(call.input("k")),    tensor_of(call.input("v")),
          tensor_of(call.input("cu_q")), tensor_of(call.input("cu_k")), call.integer("max_q"),
          call.integer("max_k")};
}

/// A scale of 0 stands for the default.
kernels::AttentionOptions options_of(const module::Call& call) {
  kernels::AttentionOptions options;
  if (const double scale = call.real("scale"); scale != 0) options.scale = scale;
  options.window_left = call.integer("window_left");
  options.window_right = call.integer("window_right");
  return options;
}

kernels::Tensor allocate_like(module::Call& call, const char* name, const char* input) {
  const module::Tensor like = call.input(input);
  return tensor_of(call.output(name, like.dtype, like.rank, like.sizes.data(), nullptr));
}

hipError_t run_forward(module::Call& call) {
  const kernels::AttentionInputs inputs = inputs_of(call);
  const std::array<std::int64_t, 2> lse_sizes{inputs.q.layout.sizes[1], inputs.q.layout.sizes[0]};
  const kernels::AttentionResults results{
      allocate_like(call, "out", "q"),
      tensor_of(call.output("lse", DType::f32, lse_sizes.size(), lse_sizes.data(), nullptr))};
  return kernels::varlen_attention(inputs, options_of(call), results, stream_of(call));
}

/// Runs the forward pass again, for the results that a caller would have saved, `out` as `saved`.
hipError_t run_backward(module::Call& call, Scalar saved) {
  const kernels::AttentionInputs inputs = inputs_of(call);
  const kernels::AttentionOptions options = options_of(call);
  const std::size_t workspace_bytes = kernels::varlen_attention_workspace_bytes(inputs);
  const std::int64_t t = inputs.q.layout.sizes[0];
  const std::int64_t h = inputs.q.layout.sizes[1];
  const std::int64_t d = inputs.q.layout.sizes[2];
  const kernels::AttentionResults results{
      {call.workspace(kernels::bytes_of(saved) * t * h * d), saved, {3, {t, h, d}, {h * d, d, 1}}},
      {call.workspace(sizeof(float) * h * t), Scalar::f32, {2, {h, t}, {t, 1}}}};
  const kernels::AttentionGradients gradients{allocate_like(call, "dq", "q"),
                                              allocate_like(call, "dk", "k"),
                                              allocate_like(call, "dv", "v")};
  void* const workspace = call.workspace(workspace_bytes);

  const hipError_t status = kernels::varlen_attention(inputs, options, results, stream_of(call));
  if (status != hipSuccess) return status;
  return kernels::varlen_attention_backward(inputs, options, results, tensor_of(call.input("grad")),
                                            gradients, workspace, stream_of(call));
}

/// Matrix units take the weights in fp16 or bf16. With `out` saved in fp32, the portable path
/// rounds nothing but its results.
template <bool kRoundsEachStep>
hipError_t run_attention(module::Call& call, kernels::Direction direction) {
  if (direction == kernels::Direction::forward) return run_forward(call);
  return run_backward(call, kRoundsEachStep ? inputs_of(call).q.scalar : Scalar::f32);
}

template <bool kRoundsEachStep>
module::Binding binding_that() {
  module::Binding binding = bind<run_attention<kRoundsEachStep>>(
      "varlen_attention", "scale,window_left,window_right", "fp32,fp16,bf16");
  binding.rounds_each_step = kRoundsEachStep;
  return binding;
}

module::Binding attention_binding() {
  return kernels::attention::matrix::is_available() ? binding_that<true>() : binding_that<false>();
}

const module::Registration kAttention(attention_binding);

}  // namespace
}  // namespace wavecheck::bindings
