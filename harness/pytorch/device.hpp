// What the files of this library share.
#pragma once

#include <ATen/core/Generator.h>
#include <c10/core/Allocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <hip/hip_runtime_api.h>

#include <cstddef>

#include "harness/emulator/ordinals.hpp"

namespace wavecheck::pytorch {

inline c10::Device cuda_device(int ordinal = emulator::current_ordinal()) {
  return {c10::DeviceType::CUDA, static_cast<c10::DeviceIndex>(ordinal)};
}

/// Throws as PyTorch does under ROCm.
void require(hipError_t status);
/// The device that a PyTorch index stands for. Throws if there is none.
int checked_ordinal(int index);

/// Of the current device.
hipStream_t current_stream();
/// Orders the later work of one device's current stream behind the earlier work of another's.
void wait_for_device(int waiting, int awaited);
const c10::impl::DeviceGuardImplInterface& device_guard();

c10::Allocator& device_allocator();
c10::Allocator& pinned_allocator();
bool is_pinned(const void* data);
void before_host_work(const char* op, std::size_t bytes);

const at::Generator& default_generator(int ordinal = emulator::current_ordinal());
at::Generator new_generator(int ordinal);
/// A generator of the CPU's for one operator, which moves the device's `generator` on.
at::Generator draw_from(const at::Generator& generator);

/// Gives every ATen operator its kernel for the device.
void register_kernels();

}  // namespace wavecheck::pytorch
