// Checked arguments, in the form that the kernels read.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "kernels/common/divider.hpp"
#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels::attention {

/// As many as 16 bytes of fp16 hold.
inline constexpr int kPackedChannels = 8;

/// A [token, head, channel] tensor. Strides are in bytes, since the dtype is known only at run
/// time.
struct View {
  char* data = nullptr;
  std::int64_t token_stride = 0;
  std::int64_t head_stride = 0;
  std::int64_t channel_stride = 0;
  Scalar scalar = Scalar::f32;
  bool tokens_are_closer = false;  ///< Than channels, in memory.
  bool is_packed = false;          ///< Each head is dense, aligned runs of kPackedChannels.
};

/// One fp32 for each head and query.
struct Statistic {
  float* data = nullptr;
  std::int64_t head_stride = 0;
  std::int64_t token_stride = 0;

  [[nodiscard]] __device__ float& at(std::int64_t head, std::int64_t token) const {
    return data[head * head_stride + token * token_stride];
  }
};

/// The queries, or the keys.
struct Side {
  const std::int32_t* offsets = nullptr;
  std::int64_t offset_stride = 0;
  int tokens = 0;
  int heads = 0;
};

/// A window bound that hides nothing, since a sequence has fewer than 2^31 tokens.
inline constexpr std::int64_t kWideOpen = std::int64_t{1} << 31;

struct Job {
  View q;
  View k;
  View v;
  View out;
  Statistic lse;

  Side queries;
  Side keys;
  int sequences = 0;
  int head_size = 0;
  Divider group;  ///< The query heads that share a key head.

  float scale = 0;
  std::int64_t window_left = 0;  ///< From 0 to kWideOpen.
  std::int64_t window_right = 0;
};

/// What the backward pass has besides.
struct GradientJob {
  View grad;
  View dq;
  View dk;
  View dv;
  Statistic grad_dot_out;  ///< The kernel for dq writes it, and the one for dk and dv reads it.
};

[[nodiscard]] hipError_t launch_forward(const Job& job, hipStream_t stream);
[[nodiscard]] hipError_t launch_backward(const Job& job, const GradientJob& gradients,
                                         hipStream_t stream);

}  // namespace wavecheck::kernels::attention
