// Between a tensor of any dtype and layout, and fp32 in shared memory. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/attention/job.hpp"
#include "kernels/attention/plan.hpp"
#include "kernels/common/formats.hpp"

namespace wavecheck::kernels::attention {

/// Calls visit(format). Choosing at run time spares an instance of every kernel for each dtype.
template <typename Visit>
__device__ __forceinline__ void with_format(Scalar scalar, const Visit& visit) {
  if (scalar == Scalar::f32) {
    visit(Fp32{});
  } else if (scalar == Scalar::f16) {
    visit(Fp16{});
  } else {
    visit(Bf16{});
  }
}

/// Some tokens and channels of one head: from 1 to kBandThreads of each.
struct Patch {
  int head;
  int first_token;
  int tokens;
  int first_channel;
  int channels;
};

/// The whole block calls move(format, element, copy) once for each element of `patch`, whose copy
/// is shared[token * pitch + channel]. Neighbouring lanes follow whichever axis is closer in
/// memory.
template <typename Move>
__device__ __forceinline__ void walk(float* shared, int pitch, const View& view, const Patch& patch,
                                     const Plan& plan, const Move& move) {
  // A thread keeps its place on the inner axis, and steps along the outer one.
  const bool by_token = view.tokens_are_closer;
  const int inner_size = by_token ? patch.tokens : patch.channels;
  const int outer_size = by_token ? patch.channels : patch.tokens;
  const int inner_bits = 31 - __clz(2 * inner_size - 1);  // ceil_log2, without its loop
  const int thread = static_cast<int>(threadIdx.x);
  const int inner = thread & ((1 << inner_bits) - 1);
  const int outer = thread >> inner_bits;
  if (inner >= inner_size || outer >= outer_size) return;

  const int step_bits = kBandThreadBits + plan.band_bits - inner_bits;
  const int steps = ((outer_size - 1 - outer) >> step_bits) + 1;
  const int token = by_token ? inner : outer;
  const int channel = by_token ? outer : inner;
  char* element = view.data + patch.head * view.head_stride +
                  (patch.first_token + token) * view.token_stride +
                  (patch.first_channel + channel) * view.channel_stride;
  const std::uint64_t element_step =
      static_cast<std::uint64_t>(by_token ? view.channel_stride : view.token_stride) << step_bits;
  float* copy = shared + token * pitch + channel;
  const int copy_step = (by_token ? 1 : pitch) << step_bits;

  with_format(view.scalar, [&](auto format) {
    using Bits = typename decltype(format)::Bits;
#pragma unroll 4
    for (int left = steps;;) {
      move(format, *reinterpret_cast<Bits*>(element), *copy);
      if (--left == 0) break;
      element += element_step;
      copy += copy_step;
    }
  });
}

/// Copies `patch` in, and pads each row with zeros to a multiple of kChannelStep.
__device__ __forceinline__ void stage(float* shared, int pitch, const View& view,
                                      const Patch& patch, const Plan& plan) {
  const int thread = static_cast<int>(threadIdx.x);
  if (patch.channels % kChannelStep != 0 && thread < patch.tokens) {
#pragma unroll 1
    for (int channel = patch.channels; channel % kChannelStep != 0; ++channel) {
      shared[thread * pitch + channel] = 0;
    }
  }
  walk(shared, pitch, view, patch, plan,
       [](auto format, auto element, float& copy) { copy = decltype(format)::widen(element); });
}

/// Copies `patch` out, rounding it to the tensor's dtype.
__device__ __forceinline__ void unstage(float* shared, int pitch, const View& view,
                                        const Patch& patch, const Plan& plan) {
  walk(shared, pitch, view, patch, plan,
       [](auto format, auto& element, float copy) { element = decltype(format)::narrow(copy); });
}

}  // namespace wavecheck::kernels::attention
