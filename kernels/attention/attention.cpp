// Checks the arguments and restates them as a Job.
#include "kernels/attention/attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/attention/job.hpp"
#include "kernels/attention/matrix/launch.hpp"
#include "kernels/common/checks.hpp"
#include "kernels/common/grid.hpp"

namespace wavecheck::kernels {
namespace {

using attention::Job;
using attention::Side;
using attention::View;

constexpr int kTokenAxis = 0;
constexpr int kHeadAxis = 1;
constexpr int kChannelAxis = 2;
constexpr int kRank = 3;

/// The offsets are int32, and the kernels count heads and sequences in int32 too.
constexpr std::int64_t kMaxCount = std::numeric_limits<std::int32_t>::max();

View view_of(const Tensor& tensor) {
  View view;
  view.scalar = tensor.scalar;
  if (is_empty(tensor.layout)) return view;
  const std::int64_t bytes = bytes_of(tensor.scalar);
  view.data = static_cast<char*>(tensor.data);
  view.token_stride = stride_of(tensor.layout, kTokenAxis) * bytes;
  view.head_stride = stride_of(tensor.layout, kHeadAxis) * bytes;
  view.channel_stride = stride_of(tensor.layout, kChannelAxis) * bytes;
  view.tokens_are_closer = view.token_stride != 0 && view.token_stride < view.channel_stride;
  const std::uintptr_t starts =
      reinterpret_cast<std::uintptr_t>(view.data) | view.token_stride | view.head_stride;
  view.is_packed = view.channel_stride == bytes && starts % kWidestAccess == 0 &&
                   tensor.layout.sizes[kChannelAxis] % attention::kPackedChannels == 0;
  return view;
}

void require_like(const Checks& checks, const char* name, const Tensor& tensor, const Layout& sizes,
                  Scalar scalar) {
  checks.require_tensor(name, tensor, sizes.rank);
  checks.require(tensor.scalar == scalar, name, " has the wrong dtype");
  checks.require(std::equal(sizes.sizes.begin(), sizes.sizes.begin() + sizes.rank,
                            tensor.layout.sizes.begin()),
                 name, " must be ", sizes, ", not ", tensor.layout);
}

/// Overlap is the caller's to avoid. This rejects its plain forms.
void require_writable(const Checks& checks, const char* name, const Tensor& tensor,
                      const AttentionInputs& inputs) {
  if (is_empty(tensor.layout)) return;
  for (int axis = 0; axis < tensor.layout.rank; ++axis) {
    checks.require(tensor.layout.sizes[axis] == 1 || tensor.layout.strides[axis] != 0, name,
                   " has stride 0 on axis ", axis);
  }
  for (const Tensor* input : {&inputs.q, &inputs.k, &inputs.v}) {
    checks.require(is_empty(input->layout) || input->data != tensor.data, name,
                   " overlaps an input");
  }
}

void require_operands(const Checks& checks, const AttentionInputs& inputs) {
  checks.require_tensor("q", inputs.q, kRank);
  checks.require_tensor("k", inputs.k, kRank);
  const Scalar scalar = inputs.q.scalar;
  checks.require(scalar == Scalar::f32 || scalar == Scalar::f16 || scalar == Scalar::bf16,
                 "q must be fp32, fp16 or bf16");

  const auto& q = inputs.q.layout.sizes;
  const auto& k = inputs.k.layout.sizes;
  checks.require(q[kChannelAxis] >= 1 && q[kChannelAxis] <= kMaxHeadSize, "the head size is ",
                 q[kChannelAxis], ", outside 1 to ", kMaxHeadSize);
  const Layout key_sizes{kRank, {k[kTokenAxis], k[kHeadAxis], q[kChannelAxis]}, {}};
  require_like(checks, "k", inputs.k, key_sizes, scalar);
  require_like(checks, "v", inputs.v, key_sizes, scalar);
  checks.require(q[kHeadAxis] >= 1 && k[kHeadAxis] >= 1, "q and k need at least one head");
  checks.require(q[kHeadAxis] % k[kHeadAxis] == 0, "k's ", k[kHeadAxis],
                 " heads do not divide q's ", q[kHeadAxis]);
  checks.require(std::max({q[kTokenAxis], k[kTokenAxis], q[kHeadAxis]}) <= kMaxCount,
                 "there must be fewer than 2^31 tokens and heads");
}

Side side_of(const Checks& checks, const char* name, const Tensor& offsets, const Tensor& operand) {
  checks.require_tensor(name, offsets, 1);
  checks.require(offsets.scalar == Scalar::i32, name, " must be int32");
  checks.require(offsets.layout.sizes[0] >= 2 && offsets.layout.sizes[0] <= kMaxCount, name,
                 " must hold from 2 to 2^31 - 1 offsets");
  return {static_cast<const std::int32_t*>(offsets.data), offsets.layout.strides[0],
          static_cast<int>(operand.layout.sizes[kTokenAxis]),
          static_cast<int>(operand.layout.sizes[kHeadAxis])};
}

/// The lengths are on the device, but the longest is at least their mean.
void require_longest(const Checks& checks, const char* name, std::int64_t longest, const Side& side,
                     int sequences) {
  checks.require(longest >= ceil_div(side.tokens, sequences), name, " is ", longest,
                 ", too small for ", side.tokens, " tokens in ", sequences, " sequences");
}

std::int64_t bound_of(const Checks& checks, const char* name, std::int64_t bound) {
  checks.require(bound >= kNoBound, name, " is ", bound, ", below -1");
  return bound == kNoBound ? attention::kWideOpen : std::min(bound, attention::kWideOpen);
}

float scale_of(const Checks& checks, const AttentionOptions& options, int head_size) {
  const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(head_size)));
  checks.require(std::abs(scale) <= std::numeric_limits<float>::max(),
                 "the scale must be finite in fp32");
  return static_cast<float>(scale);
}

Job job_of(const Checks& checks, const AttentionInputs& inputs, const AttentionOptions& options,
           const AttentionResults& results) {
  require_operands(checks, inputs);
  Job job;
  job.q = view_of(inputs.q);
  job.k = view_of(inputs.k);
  job.v = view_of(inputs.v);
  job.head_size = static_cast<int>(inputs.q.layout.sizes[kChannelAxis]);

  job.queries = side_of(checks, "cu_q", inputs.cu_q, inputs.q);
  job.keys = side_of(checks, "cu_k", inputs.cu_k, inputs.k);
  checks.require(inputs.cu_q.layout.sizes[0] == inputs.cu_k.layout.sizes[0], "cu_q is ",
                 inputs.cu_q.layout, " but cu_k is ", inputs.cu_k.layout);
  job.sequences = static_cast<int>(inputs.cu_q.layout.sizes[0] - 1);
  job.group = Divider(job.queries.heads / job.keys.heads);
  require_longest(checks, "max_q", inputs.max_q, job.queries, job.sequences);
  require_longest(checks, "max_k", inputs.max_k, job.keys, job.sequences);

  job.scale = scale_of(checks, options, job.head_size);
  job.window_left = bound_of(checks, "window_left", options.window_left);
  job.window_right = bound_of(checks, "window_right", options.window_right);

  const Scalar out_scalar = results.out.scalar == Scalar::f32 ? Scalar::f32 : inputs.q.scalar;
  require_like(checks, "out", results.out, inputs.q.layout, out_scalar);
  job.out = view_of(results.out);

  const Tensor& lse = results.lse;
  require_like(checks, "lse", lse, {2, {job.queries.heads, job.queries.tokens}, {}}, Scalar::f32);
  job.lse = {static_cast<float*>(lse.data), stride_of(lse.layout, 0), stride_of(lse.layout, 1)};
  return job;
}

}  // namespace

hipError_t varlen_attention(const AttentionInputs& inputs, const AttentionOptions& options,
                            const AttentionResults& results, hipStream_t stream) {
  const Checks checks("varlen_attention");
  const Job job = job_of(checks, inputs, options, results);
  require_writable(checks, "out", results.out, inputs);
  require_writable(checks, "lse", results.lse, inputs);
  if (const auto status = attention::matrix::launch_forward(job, stream)) return *status;
  return attention::launch_forward(job, stream);
}

std::size_t varlen_attention_workspace_bytes(const AttentionInputs& inputs) {
  require_operands(Checks("varlen_attention_workspace_bytes"), inputs);
  const auto& sizes = inputs.q.layout.sizes;
  return static_cast<std::size_t>(sizes[kTokenAxis] * sizes[kHeadAxis]) * sizeof(float);
}

hipError_t varlen_attention_backward(const AttentionInputs& inputs, const AttentionOptions& options,
                                     const AttentionResults& results, const Tensor& grad,
                                     const AttentionGradients& gradients, void* workspace,
                                     hipStream_t stream) {
  const Checks checks("varlen_attention_backward");
  const Job job = job_of(checks, inputs, options, results);
  require_like(checks, "grad", grad, inputs.q.layout, inputs.q.scalar);

  const auto gradient_of = [&](const char* name, const Tensor& gradient, const Tensor& input) {
    require_like(checks, name, gradient, input.layout, input.scalar);
    require_writable(checks, name, gradient, inputs);
    return view_of(gradient);
  };
  const int tokens = job.queries.tokens;
  const Layout statistic{2, {job.queries.heads, tokens}, {tokens, 1}};
  checks.require_tensor("the workspace", {workspace, Scalar::f32, statistic}, 2);

  const attention::GradientJob gradient_job{view_of(grad),
                                            gradient_of("dq", gradients.dq, inputs.q),
                                            gradient_of("dk", gradients.dk, inputs.k),
                                            gradient_of("dv", gradients.dv, inputs.v),
                                            {static_cast<float*>(workspace), tokens, 1}};
  if (const auto status = attention::matrix::launch_backward(job, gradient_job, stream)) {
    return *status;
  }
  return attention::launch_backward(job, gradient_job, stream);
}

}  // namespace wavecheck::kernels
