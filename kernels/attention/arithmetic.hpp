// What the portable kernels and the matrix kernels compute alike. Device code only.
#pragma once

#include <hip/hip_runtime.h>

namespace wavecheck::kernels::attention {

/// A product that is rounded by itself. A compiler may fuse a plain one into the next addition, in
/// one kernel and not in another. It also turns a product of -0 into 0.
__device__ __forceinline__ float rounded_product(float a, float b) {
  return fmaf(a, b, 0.0F);
}

/// What the backward pass knows of a query's whole row.
struct QuerySummary {
  float lse;
  float grad_dot_out;
};

}  // namespace wavecheck::kernels::attention
