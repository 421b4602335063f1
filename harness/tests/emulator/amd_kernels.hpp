// Kernels that lean on AMD's hardware, and kernels that are wrong on purpose.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

namespace wavecheck::emulator::tests {

struct Strides {
  std::int64_t values[4];
};

// What AMD guarantees.
__global__ void lockstep_sum(int* out);
__global__ void shift_structs_in_lockstep(int* data);
__global__ void shuffle_from_inactive(int* out);
__global__ void ballots_in_branches(std::uint64_t* out);
__global__ void first_active_lane(int* out);
__global__ void permute_bytes(unsigned high, unsigned low, unsigned* selectors);
__global__ void round_to_bfloat(const float* in, std::uint16_t* bits, float* sums);
__global__ void vector_types(const int* in, int* out);
__global__ void multiply_add(const float* in, float* out);
__global__ void unset_values(int* out, int count);
__global__ void bounded(int* out);

// Tools.
__global__ void copy_bytes(char* out, const char* in, std::int64_t shift, std::int64_t count);
__global__ void copy_in_strides(char* out, const char* in, std::int64_t count);
__global__ void record_order(int* next, int* order);
__global__ void count_threads(unsigned* count);
__global__ void set_value(int* out, int value);
__global__ void two_barriers();

// Work to cost. Thread i, counted through the grid, writes out[i] unless it is said otherwise.
__global__ void copy_strided(int* out, const int* in, int stride);
__global__ void copy_by_fours(int* out, const int* in);
__global__ void copy_transposed(int* out, const int* in, int side);
/// Copies `turns` elements, a grid apart.
__global__ void copy_in_turns(int* out, const int* in, int turns);
__global__ void gather(int* out, const int* in, const int* index);
__global__ void add_arrays(int* out, const int* a, const int* b);

// Faults. A test finds the line of one by its comment.
__global__ void read_at(const int* in, std::int64_t index, int* out);
__global__ void read_in_helper(const int* a, const int* b, int* out);
__global__ void dropped_reads(const int* in);
__global__ void dropped_local_reads(int shared_index, int private_index);
__global__ void narrow_index(float* out, int row, int stride);
__global__ void shared_overrun(int* out, int index);
__global__ void dynamic_shared_overrun(int* out);
__global__ void private_overrun(int* out, int index);
__global__ void constant_private_overrun(int* out);
__global__ void argument_overrun(Strides strides, int index, std::int64_t* out);
__global__ void atomic_overrun(float* out);
__global__ void write_constant(int index);
__global__ void failed_assertion(int limit);
__global__ void unsupported(int* out, int which);
hipError_t launch_template(float* out);

}  // namespace wavecheck::emulator::tests
