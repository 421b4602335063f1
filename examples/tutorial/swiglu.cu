// The kernel of docs/tutorial.md. It has a bug on purpose, which the tutorial finds and fixes.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>

struct Matrix {
  const float* data;
  int64_t row_stride, column_stride;
};

__global__ void swiglu_kernel(Matrix x, float* y, int64_t rows, int64_t n) {
  const int64_t first = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  for (int64_t i = first; i < rows * n; i += int64_t{gridDim.x} * blockDim.x) {
    const float* row = x.data + i / n * x.row_stride;
    const float gate = row[i % n];
    const float up = row[i % n + n];
    y[i] = gate / (1 + expf(-gate)) * up;
  }
}

cudaError_t launch_swiglu(const float* x, const int64_t* strides, float* y, int64_t rows, int64_t n,
                          cudaStream_t stream) {
  if (rows * n == 0) return cudaSuccess;
  const unsigned blocks = std::min<int64_t>((rows * n + 255) / 256, 1 << 20);
  const Matrix matrix{x, strides[0], strides[1]};
  swiglu_kernel<<<blocks, 256, 0, stream>>>(matrix, y, rows, n);
  return cudaGetLastError();
}
