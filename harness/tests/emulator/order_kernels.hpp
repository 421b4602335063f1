// Kernels for the checkers about order: faulty ones, and legal ones that look faulty.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck::emulator::tests {

/// Both arrays have `kOrderWords` zeros at first.
using OrderKernel = void (*)(int* data, int* flags);
inline constexpr int kOrderWords = 4096;
inline constexpr unsigned kOrderThreads = 256;

/// The lines that a report must name end in "// NAME", and no others do.
struct FaultyKernel {
  std::string name;
  OrderKernel kernel = nullptr;
  unsigned blocks = 1;
  std::string kind;
};

struct LegalKernel {
  std::string name;
  OrderKernel kernel = nullptr;
  unsigned blocks = 1;
  int result = 0;  ///< What it leaves in data[0].
};

/// Some kernels are faulty on one family of chips, and only worth a warning on the other.
std::vector<FaultyKernel> faulty_kernels(int wave_size);
std::vector<FaultyKernel> kernels_with_warnings(int wave_size);
std::vector<LegalKernel> legal_kernels();

/// Thread `writer` writes data[5], and thread `reader` of the grid reads a byte of it.
template <typename T>
__global__ void write_and_read(T* data, unsigned writer, unsigned reader);
__global__ void increment_strided(char* data, std::int64_t stride);
__global__ void look_back(int* data, int* flags);
__global__ void meet_across_grid(int* data, int* flags);
/// Loops `turns` times, and moves on by a 64-byte line every `turns_a_line`. Only if `is_counted`
/// does the code show that the loop ends.
__global__ void crawl(int* data, int turns, int turns_a_line, bool is_counted);

}  // namespace wavecheck::emulator::tests
