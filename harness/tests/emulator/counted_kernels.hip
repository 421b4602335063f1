// Tests find a line by the comment at its end.
#include "harness/tests/emulator/counted_kernels.hpp"

#include <cassert>

namespace wavecheck::emulator::tests {
namespace {

__device__ int clamped(int value) {
  if (value > 9) {
    value = 9;  // clamps
  }
  return value;
}

__device__ void give_up() {
  __builtin_trap();
}

}  // namespace

__global__ void by_sign(int* data) {
  if (data[threadIdx.x] < 0) {
    data[threadIdx.x] = -1;  // negative
  } else {
    data[threadIdx.x] = 1;  // positive
  }
}

__global__ void clamp_four(int* data) {
#pragma unroll
  for (int i = 0; i < 4; ++i) data[i] = clamped(data[i]);
}

__global__ void clamp_first(int* data) {
  data[0] = clamped(data[0]);
}

__global__ void leave_early(int* data, int count) {
  if (count < 0 || static_cast<int>(threadIdx.x) >= count) {
    return;  // leaves
  }
  __syncthreads();
  data[threadIdx.x] = 1;
}

__global__ void guarded(int* data) {
  assert(data[0] != 1);
  if (data[0] == 2) {
    data[1] = data[2] > 0 ? data[2] : data[3];  // doomed
    give_up();                                  // doomed
  }
  if (data[0] == 3) {
    __builtin_unreachable();  // doomed
  }
  data[0] = __shfl(data[1], 0);
}

__global__ void trap_before_barrier(int* data) {
  assert(data[0] == 0);
  __syncthreads();
  data[0] = clamped(data[1]);
}

template <typename T>
__global__ void twice(T* data) {
  data[threadIdx.x] *= 2;
}
template __global__ void twice(int*);
template __global__ void twice(float*);

}  // namespace wavecheck::emulator::tests
