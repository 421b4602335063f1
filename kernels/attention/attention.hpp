// Attention over packed sequences of different lengths, forward and backward.
//
// Within a sequence of Lq queries and Lk keys, put delta = Lk - Lq. Query i sees key j when
//
//   i + delta - window_left <= j <= i + delta + window_right
//
// and over the keys that it sees, with z = scale * <q, k>:
//
//   lse = ln sum exp z        out = sum exp(z - lse) * v
//
// A query that sees no key has out = 0 and lse = -infinity, and takes no part in any gradient.
//
// If `out` is fp16 or bf16, a chip with matrix units rounds the weights exp(z - lse) and their
// gradients to that dtype before it multiplies by them. Everything else is fp32.
//
// Every tensor may have any non-negative strides and any element-aligned address. Results must not
// overlap each other or the inputs. A sequence's bits depend on nothing but its own values, the
// options and the device. Calls launch on `stream`, do not wait, and return the launch's status. An
// argument outside the contract throws std::invalid_argument.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

inline constexpr std::int64_t kMaxHeadSize = 256;
inline constexpr std::int64_t kNoBound = -1;

struct AttentionInputs {
  Tensor q;  ///< [Tq,Hq,D] in fp32, fp16 or bf16, with D from 1 to kMaxHeadSize.
  Tensor k;  ///< [Tk,Hkv,D] in q's dtype. Query head h uses key head h / (Hq / Hkv).
  Tensor v;  ///< Like k.

  /// int32 [B+1], with B >= 1: they start at 0, never fall, and end at Tq and Tk. That cannot be
  /// checked without waiting. Other offsets give unspecified values, but no access out of bounds.
  Tensor cu_q;
  Tensor cu_k;

  /// At least the longest sequence. Neither results nor cost depend on them.
  std::int64_t max_q = 0;
  std::int64_t max_k = 0;
};

/// Causal attention is the window (kNoBound, 0).
struct AttentionOptions {
  std::optional<double> scale;           ///< Finite in fp32, to which it rounds. Else 1 / sqrt(D).
  std::int64_t window_left = kNoBound;   ///< kNoBound, or any number from 0.
  std::int64_t window_right = kNoBound;  ///< Likewise.
};

struct AttentionResults {
  /// [Tq,Hq,D], in q's dtype or in fp32. With fp32 nothing is rounded to q's dtype on the way, in
  /// either pass, and so no matrix units are used.
  Tensor out;
  Tensor lse;  ///< fp32 [Hq,Tq].
};

/// Each has the sizes and dtype of its input.
struct AttentionGradients {
  Tensor dq;
  Tensor dk;
  Tensor dv;
};

[[nodiscard]] hipError_t varlen_attention(const AttentionInputs& inputs,
                                          const AttentionOptions& options,
                                          const AttentionResults& results, hipStream_t stream);

/// The scratch memory that the backward pass needs: one fp32 for each query and head.
[[nodiscard]] std::size_t varlen_attention_workspace_bytes(const AttentionInputs& inputs);

/// `results` come from the forward call with the same inputs and options. `grad` is the gradient of
/// `out`, in q's dtype. `workspace` is device memory, aligned for fp32 and with any contents.
[[nodiscard]] hipError_t varlen_attention_backward(
    const AttentionInputs& inputs, const AttentionOptions& options, const AttentionResults& results,
    const Tensor& grad, const AttentionGradients& gradients, void* workspace, hipStream_t stream);

}  // namespace wavecheck::kernels
