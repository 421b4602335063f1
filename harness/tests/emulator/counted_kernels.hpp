// Kernels whose blocks are counted. They have a module to themselves, so that its total is known.
#pragma once

#include <hip/hip_runtime.h>

namespace wavecheck::emulator::tests {

__global__ void by_sign(int* data);
__global__ void clamp_four(int* data);
__global__ void clamp_first(int* data);
__global__ void leave_early(int* data, int count);
__global__ void guarded(int* data);
__global__ void trap_before_barrier(int* data);

template <typename T>
__global__ void twice(T* data);

}  // namespace wavecheck::emulator::tests
