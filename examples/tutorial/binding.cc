// Offers the kernel of swiglu.cu to PyTorch, as torch.ops.tutorial.swiglu.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

cudaError_t launch_swiglu(const float* x, const int64_t* strides, float* y, int64_t rows, int64_t n,
                          cudaStream_t stream);

at::Tensor swiglu(const at::Tensor& x) {
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor y = x.new_empty({x.size(0), x.size(1) / 2});
  C10_CUDA_CHECK(launch_swiglu(x.const_data_ptr<float>(), x.strides().data(), y.data_ptr<float>(),
                               y.size(0), y.size(1), c10::cuda::getCurrentCUDAStream()));
  return y;
}

TORCH_LIBRARY(tutorial, library) {
  library.def("swiglu", &swiglu);
}
