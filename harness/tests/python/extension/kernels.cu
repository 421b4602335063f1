// The kernels of the extension, in the spellings of CUDA.
#include <ATen/DeviceGuard.h>
#include <ATen/Dispatch.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <torch/library.h>

#include <ATen/cuda/Atomic.cuh>

#include "kernels.h"

#ifndef USE_ROCM
#error "an emulated device is AMD's"
#endif

namespace {

constexpr int kThreads = 256;

template <typename T>
using Matrix = at::PackedTensorAccessor64<T, 2, at::RestrictPtrTraits>;

template <typename T>
__global__ void add_rows(Matrix<T> x, float* sums) {
  float sum = 0;
  for (int64_t i = threadIdx.x; i < x.size(1); i += blockDim.x) sum += x[blockIdx.x][i];
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0ULL, sum, step);
  __syncwarp();
  if (threadIdx.x % C10_WARP_SIZE == 0) gpuAtomicAdd(sums + blockIdx.x, sum);
}

__device__ float doubled(float x) {
  return FACTOR * x;
}
__device__ __half doubled(__half x) {
  return __hadd(x, x);
}
__device__ __nv_bfloat16 doubled(__nv_bfloat16 x) {
  return __float2bfloat16(2 * __bfloat162float(x));
}

template <typename T>
__global__ void double_each(const T* x, T* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = doubled(x[i]);
}

template <typename T>
__global__ void add_each(const T* x, T* y, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) gpuAtomicAdd(y + i, x[i]);
}

/// As aiter addresses memory. A lane with the offset -1 is out of range, and so does nothing.
template <>
__global__ void double_each(const float* x, float* y, int64_t count) {
#ifdef __GFX9__
  constexpr int kRawDwords = 0x00020000;
#else
  constexpr int kRawDwords = 0x31004000;
#endif
  const auto describe = [](const float* base) {
    return __builtin_amdgcn_make_buffer_rsrc(const_cast<float*>(base), 0, -1, kRawDwords);
  };
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int offset = i < count ? i * sizeof *x : -1;
  const float value =
      __int_as_float(__builtin_amdgcn_raw_buffer_load_b32(describe(x), offset, 0, 0));
  __builtin_amdgcn_raw_buffer_store_b32(__float_as_int(doubled(value)), describe(y), offset, 0, 0);
}

/// A thread for each element, which is more than HIP launches of a huge tensor.
template <typename T>
__global__ void roll_each(const T* x, T* y, int64_t count, int64_t size, int64_t stride,
                          int64_t by) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t at = i / stride % size;
  if (i < count) y[i] = x[i + ((at + size - by) % size - at) * stride];
}

unsigned blocks_for(int64_t count) {
  return (count + kThreads - 1) / kThreads;
}

#define DISPATCH(x, ...) \
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "test", __VA_ARGS__)

at::Tensor row_sums(const at::Tensor& x) {
  TORCH_CHECK(x.device().type() == at::DeviceType::CUDA && x.device().is_cuda());
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  cudaDeviceProp properties;
  AT_CUDA_CHECK(cudaGetDeviceProperties(&properties, x.get_device()));
  TORCH_CHECK(properties.warpSize == at::cuda::warp_size() &&
              at::cuda::getCurrentDeviceProperties()->multiProcessorCount > 0);
  const at::Tensor sums = at::zeros({x.size(0)}, at::device(at::kCUDA).dtype(at::kFloat));
  const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  DISPATCH(x, [&] {
    add_rows<scalar_t><<<x.size(0), 2 * properties.warpSize, 0, stream>>>(
        x.packed_accessor64<scalar_t, 2, at::RestrictPtrTraits>(), sums.data_ptr<float>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return sums.to(x.scalar_type());
}

at::Tensor row_sums_on_the_host(const at::Tensor&) {
  TORCH_CHECK(false, "the CPU's kernel ran");
}

}  // namespace

void double_into(const void* x, const at::Tensor& y, int64_t count, hipStream_t stream) {
  const auto launch = [&](auto* out) {
    const auto* in = static_cast<decltype(out)>(const_cast<void*>(x));
    double_each<<<blocks_for(count), kThreads, 0, stream>>>(in, out, count);
  };
  if (y.scalar_type() == at::kFloat) launch(y.data_ptr<float>());
  if (y.scalar_type() == at::kHalf) launch(static_cast<__half*>(y.data_ptr()));
  if (y.scalar_type() == at::kBFloat16) launch(static_cast<__nv_bfloat16*>(y.data_ptr()));
  C10_CUDA_CHECK(cudaGetLastError());
}

void add_into(const at::Tensor& x, const at::Tensor& y) {
  DISPATCH(x, [&] {
    add_each<<<blocks_for(x.numel()), kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.const_data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel());
  });
}

// PyTorch 2.14's headers pass the result of one of Thrust's functions on as Thrust's own type.
static_assert(
    std::is_convertible_v<decltype(thrust::log(thrust::complex<float>())), thrust::complex<float>>);

at::Tensor roll(const at::Tensor& x, int64_t by, int64_t axis) {
  const at::cuda::CUDAGuard guard(x.device());
  const at::Tensor y = at::empty_like(x);
  AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(
      at::kHalf, at::kBFloat16, at::kBool, x.scalar_type(), "roll", [&] {
        roll_each<<<blocks_for(x.numel()), kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
            x.const_data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel(), x.size(axis),
            std::max<int64_t>(x.stride(axis), 1), by);
      });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}

TORCH_LIBRARY(sample, m) {
  m.def("row_sums(Tensor x) -> Tensor");
}
TORCH_LIBRARY_IMPL(sample, CUDA, m) {
  m.impl("row_sums", &row_sums);
}
TORCH_LIBRARY_IMPL(sample, CPU, m) {
  m.impl("row_sums", &row_sums_on_the_host);
}
