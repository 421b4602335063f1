// The kernel of docs/tutorial.md. It has a bug on purpose, which the tutorial finds and fixes.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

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

at::Tensor swiglu(const at::Tensor& x) {
  const c10::cuda::CUDAGuard guard(x.device());
  const int64_t rows = x.size(0);
  const int64_t n = x.size(1) / 2;
  at::Tensor y = x.new_empty({rows, n});
  if (y.numel() == 0) return y;
  const unsigned blocks = std::min<int64_t>((y.numel() + 255) / 256, 1 << 20);
  const Matrix matrix{x.const_data_ptr<float>(), x.stride(0), x.stride(1)};
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  swiglu_kernel<<<blocks, 256, 0, stream>>>(matrix, y.data_ptr<float>(), rows, n);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}

TORCH_LIBRARY(tutorial, library) {
  library.def("swiglu", &swiglu);
}
