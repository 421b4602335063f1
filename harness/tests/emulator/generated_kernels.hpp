// Kernels that templates put together from a seed. Some are right, and others race, overflow, stray
// or read what is unset.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <vector>

namespace wavecheck::emulator::tests {

struct GeneratedArguments {
  /// What each thread has of `out` and `scratch`.
  static constexpr int kThreadBytes = 16;

  void* out;
  const void* in;
  void* scratch;
  int threads;  ///< In all. `in` is as long as the other two.
  int extent;   ///< From 1 to 300.
  int turns;    ///< Of loops.
  int factor;   ///< Products with it may overflow.
};

using GeneratedKernel = void (*)(GeneratedArguments);

std::vector<GeneratedKernel> generated_kernels();

/// It branches on each word, so it shows which are unset.
__global__ void count_odd_words(const std::uint32_t* words, std::uint32_t* count);

}  // namespace wavecheck::emulator::tests
