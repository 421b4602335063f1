// What wavecheck/bench/emulator calls beside HIP's own functions.
#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/emulator.hpp"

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
}
#pragma GCC visibility pop
