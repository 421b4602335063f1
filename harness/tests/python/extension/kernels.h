#pragma once

#include <ATen/core/Tensor.h>
#include <hip/hip_runtime.h>

void double_into(const void* x, const at::Tensor& y, int64_t count, hipStream_t stream);
void add_into(const at::Tensor& x, const at::Tensor& y);
at::Tensor roll(const at::Tensor& x, int64_t by, int64_t axis);

#define CHECK_DEVICE(x) TORCH_CHECK((x).is_cuda(), #x " must be on the GPU")
