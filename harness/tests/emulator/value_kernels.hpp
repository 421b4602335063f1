// Kernels for the checkers that follow values: faulty ones, and legal ones that look faulty.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck::emulator::tests {

/// One block of `kValueThreads`. The arrays have `kValueWords`: `in` counts from 0, and the others
/// are unset. `n` is `kValueCount`, which fills neither size of wave.
using ValueKernel = void (*)(const int* in, int* out, int* scratch, int n);
inline constexpr int kValueThreads = 64;
inline constexpr int kValueWords = 256;
inline constexpr int kValueCount = 21;

/// The line of the use ends in "// NAME", and that of the cause, if it is another, in "// from
/// NAME".
struct FaultyValues {
  std::string name;
  ValueKernel kernel = nullptr;
  std::string kind;
  std::string phrase;  ///< A part of the message.
};

struct LegalValues {
  std::string name;
  ValueKernel kernel = nullptr;
  int result = 0;  ///< What it leaves in out[0].
};

std::vector<FaultyValues> faulty_values();
std::vector<LegalValues> legal_values();

/// Each thread of the grid copies one word.
__global__ void copy_words(int* to, const int* from);
/// Reads data[row * pitch], with the product in 32 bits.
__global__ void read_row(const char* data, unsigned row, unsigned pitch, char* out);
/// Adds 1 by swapping the enclosing word, and flips the bits `spilled` of that.
__global__ void add_to_half_word(std::uint16_t* element, unsigned spilled);
/// Writes to `d`, which is also the mangled name of double.
__global__ void overrun_dynamic_shared();

}  // namespace wavecheck::emulator::tests
