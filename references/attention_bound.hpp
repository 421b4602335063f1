// The error bound of attention. docs/internals/bounds.md derives it.
#pragma once

#include "references/formula.hpp"

namespace wavecheck::references {

/// The forward pass in fp64, all finite. Tensors are [Hkv, group, tokens, columns], or broadcast to
/// that: keys and values have a group of 1, and masks have no head axes.
struct Attention {
  double scale = 1;
  at::Tensor q, k, v;
  at::Tensor together;  ///< Whether a query and a key are of one sequence.
  at::Tensor visible;   ///< 1 where the query sees the key, else 0.
  at::Tensor logits;    ///< Of hidden pairs too.
  at::Tensor peak;      ///< A row's largest visible logit.
  at::Tensor lse, weights, out;
};

struct OutputBounds {
  Elements out, lse;
};

struct GradientBounds {
  Elements dq, dk, dv;
};

/// Logits and sums are fp32. `arithmetic` is the type to which the weights, their gradient and the
/// saved output are rounded on the way.
OutputBounds bound_outputs(const Attention& exact, DType arithmetic);

/// The same for the backward pass, whose exact results are `dq`, `dk` and `dv`.
GradientBounds bound_gradients(const Attention& exact, DType arithmetic, const at::Tensor& grad,
                               const at::Tensor& dq, const at::Tensor& dk, const at::Tensor& dv);

/// The largest query or key that stays finite if it is scaled before the product.
double largest_scalable(double scale);

}  // namespace wavecheck::references
