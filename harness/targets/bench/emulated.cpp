// What wavecheck/bench/emulator calls beside HIP's own functions.
#include <cstdint>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/emulator.hpp"
#include "kernels/attention/attention.hpp"

namespace emulator = wavecheck::emulator;

#pragma GCC visibility push(default)
extern "C" {

void bench_describe(const void* data, bool is_output, std::size_t element_bytes,
                    std::int64_t count) {
  using enum emulator::TensorView::Role;
  emulator::describe_allocation(data,
                                {is_output ? kOutput : kInput, 0, element_bytes, {count}, {1}});
}

void bench_configure(bool only_bounds, bool plain, int threads) {
  emulator::Config config;
  config.schedule_seed = 1;
  config.only_bounds = only_bounds;
  config.plain = plain;
  config.threads = threads;
  emulator::configure(config);
}

void bench_begin_call() {
  emulator::begin_call(nullptr);
}

hipError_t bench_end_call() {
  emulator::end_call();
  return hipDeviceSynchronize();
}

/// Causal, over one sequence of fp16.
hipError_t bench_attention(void* out, void* lse, void* q, void* k, void* v, void* offsets,
                           int tokens, int heads, int size) {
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
}
#pragma GCC visibility pop
