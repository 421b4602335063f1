// The call of our attention that `bench --only emulator` times.
#include "kernels/attention/attention.hpp"

#pragma GCC visibility push(default)
/// Causal, over one sequence of fp16.
extern "C" hipError_t bench_attention(void* out, void* lse, void* q, void* k, void* v,
                                      void* offsets, int tokens, int heads, int size) {
  using wavecheck::kernels::Scalar;
  using wavecheck::kernels::Tensor;
  const auto packed = [=](void* data) {
    return Tensor{data, Scalar::f16, {3, {tokens, heads, size}, {heads * size, size, 1}}};
  };
  const Tensor bounds = {offsets, Scalar::i32, {1, {2}, {1}}};
  wavecheck::kernels::AttentionOptions options;
  options.window_right = 0;
  return varlen_attention(
      {packed(q), packed(k), packed(v), bounds, bounds, tokens, tokens}, options,
      {packed(out), {lse, Scalar::f32, {2, {heads, tokens}, {tokens, 1}}}}, nullptr);
}
#pragma GCC visibility pop
