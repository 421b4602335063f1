// Kernels that mean the same on AMD, on NVIDIA and on the emulator, at either wave size.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

namespace wavecheck::emulator::tests {

struct Table {
  std::int8_t tag;
  std::int64_t entries[6];
  std::int16_t scale;
  const int* extra;
};

struct alignas(16) Quad {
  std::uint16_t values[8];
};

// Control flow.
__global__ void positions(int* out);
__global__ void collatz_steps(const int* in, int* out, int count);
__global__ void fibonacci_swap(int* out);
__global__ void nested_exits(int* out);
__global__ void switch_with_fallthrough(int* out);
__global__ void through_calls(int* out);

// Arithmetic. Each thread reads its operands and writes a row of results.
__global__ void divide_32(const int* a, const int* b, int* out);
__global__ void divide_64(const std::int64_t* a, const std::int64_t* b, std::int64_t* out);
__global__ void narrow_integers(const std::int8_t* a, const std::uint16_t* b, int* out);
__global__ void bit_functions(const unsigned* in, unsigned* out);
__global__ void wide_products(const std::uint64_t* in, std::uint64_t* out);
__global__ void exact_floats(const float* in, float* out);
__global__ void transcendentals(const float* in, float* out);
__global__ void float_tests(const float* in, int* out);
__global__ void conversions(const double* in, std::int64_t* out);
__global__ void round_to_half(const float* in, std::uint16_t* bits, float* back);
__global__ void half_arithmetic(const float* in, float* out);

// Memory.
__global__ void scaled_copy(float* out, const float* in, float scale, int count);
__global__ void table_lookup(Table table, std::int64_t* out);
__global__ void changed_argument(Table table, std::int64_t* out);
__global__ void private_sort(const int* in, int* out);
__global__ void reverse_quads(const Quad* in, Quad* out, int count);
__global__ void copy_and_clear(char* data, int size);
__global__ void through_pointers(int* const* rows, int* out);
__global__ void use_variables(int* out);
hipError_t set_weights(const int* four);
hipError_t get_visits(int* count);

// Cooperation.
__global__ void tree_sum(const int* in, int* out);
__global__ void reverse_in_shared(int* data);
__global__ void early_return(int* out);
__global__ void block_votes(int* out);
__global__ void shuffles(int* out);
__global__ void wave_sum(const double* in, double* out);
__global__ void wave_votes(int* out);
__global__ void integer_atomics(int* cells, unsigned* counters, unsigned long long* wide);
__global__ void float_atomics(float* sum, double* wide_sum, int* product_bits);
__global__ void shared_histogram(const int* in, int* out);

/// Launches `scaled_copy` with chevrons.
void launch_scaled_copy(float* out, const float* in, float scale, int count, hipStream_t stream);

}  // namespace wavecheck::emulator::tests
