// How a kernel file defines probes.
#pragma once

#include "harness/tests/emulator/instructions/kernels.hpp"

namespace wavecheck::emulator::tests {

template <typename T, int Count>
using Vector = T __attribute__((ext_vector_type(Count)));

/// Stands for a value of whatever type its bits are read as.
struct Bits {
  template <typename T>
  __device__ T as() const {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &word, sizeof value);
    return value;
  }
  Word word;
};

template <typename T>
__device__ Word word_of(T value) {
  Word word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  return word;
}

template <Word (*Evaluate)(Bits, Bits, Bits)>
__global__ void probe(const Word* in, Word* out, Word active, Word kept) {
  const unsigned lane = threadIdx.x;
  if (((active >> lane) & 1) == 0) return;
  const Word result = Evaluate({in[3 * lane]}, {in[(3 * lane) + 1]}, {in[(3 * lane) + 2]});
  if (((kept >> lane) & 1) != 0) out[lane] = result;
}

// The expression has the three inputs as the ints a, b and c, the floats x, y and z, and p, q and
// r.
#define PROBE(name, ...)                                                            \
  __device__ Word evaluate_##name(Bits p, Bits q, Bits r) {                         \
    [[maybe_unused]] int a = p.as<int>(), b = q.as<int>(), c = r.as<int>();         \
    [[maybe_unused]] float x = p.as<float>(), y = q.as<float>(), z = r.as<float>(); \
    return word_of(__VA_ARGS__);                                                    \
  }                                                                                 \
  [[maybe_unused]] const bool has_##name = probes().emplace(#name, probe<evaluate_##name>).second

}  // namespace wavecheck::emulator::tests
