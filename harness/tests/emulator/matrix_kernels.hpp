// Kernels that use the matrix instructions. They build only for targets that have those.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <string>

namespace wavecheck::emulator::tests {

struct MatrixKernels {
  /// One instruction, run by the lanes of `active`. Each array has all of lane 0's registers, then
  /// lane 1's. A result is stored as 0 unless it is `kept`.
  void (*once)(const void* a, const void* b, const void* c, float* d, const int* kept,
               std::uint64_t active) = nullptr;
  /// D = A B + C in rows, as a user would write it: a wave for each tile of a square D.
  void (*tiled)(const float* a, const float* b, const float* c, float* d, int side,
                int depth) = nullptr;
  /// Runs the instruction twice in each turn, and stores the turn's number in each lane's `count`.
  void (*repeat)(float* d, int* count, int turns) = nullptr;
};

/// By the end of the instruction's name: "16x16x4_f32".
MatrixKernels matrix_kernels(const std::string& name);

__global__ void refused_matrix(float* out, int which);

}  // namespace wavecheck::emulator::tests
