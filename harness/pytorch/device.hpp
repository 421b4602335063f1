// What the files of this library share.
#pragma once

#include <ATen/core/Generator.h>
#include <c10/core/Allocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <hip/hip_runtime_api.h>

#include <cstddef>

namespace wavecheck::pytorch {

inline c10::Device the_device() {
  return {c10::DeviceType::CUDA, 0};
}

/// Throws as PyTorch does under ROCm.
void require(hipError_t status);
void require_the_device(c10::Device device);

hipStream_t current_stream();
const c10::impl::DeviceGuardImplInterface& device_guard();

c10::Allocator& device_allocator();
c10::Allocator& pinned_allocator();
bool is_pinned(const void* data);
void before_host_work(const char* op, std::size_t bytes);

const at::Generator& default_generator();
at::Generator new_generator();
/// A generator of the CPU's for one operator, which moves the device's `generator` on.
at::Generator draw_from(const at::Generator& generator);

/// Gives every ATen operator its kernel for the device.
void register_kernels();

}  // namespace wavecheck::pytorch
