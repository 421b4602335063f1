// What differs between GPU vendors beyond HIP's common names. amd*.cpp and cuda.cpp implement it.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/devices/gpu/redirect.hpp"

namespace wavecheck::devices::vendor {

/// The flavor of the modules that run here.
std::string flavor();

/// "CUDA 13.0".
std::string runtime_name();

/// What the compiler turns `<<<>>>` into, before it calls the kernel. An error skips the launch.
hipError_t push_call_configuration(dim3 grid, dim3 block, std::size_t shared_bytes,
                                   hipStream_t stream);

/// The runtime's symbols for that function, hipGetLastError and hipPeekAtLastError.
struct Symbols {
  const char* push_call_configuration;
  const char* get_last_error;
  const char* peek_at_last_error;
};
Symbols symbols();

/// Replacements for the launch functions of a runtime that may accept a grid and run only part of
/// it.
std::vector<Redirection> launch_functions();

/// hipStreamAddCallback. The runtime of ROCm 5 has no hipLaunchHostFunc.
using Callback = void (*)(hipStream_t stream, hipError_t status, void* data);
hipError_t add_callback(hipStream_t stream, Callback callback, void* data);

// Virtual memory management. What acquires throws Unavailable; what gives back cannot fail.

using MemoryHandle = std::uint64_t;

/// The addresses and sizes below are multiples of this.
std::size_t granularity(int device);

std::byte* reserve_addresses(std::size_t size);
void free_addresses(std::byte* address, std::size_t size);

MemoryHandle create_memory(std::size_t size, int device);
void release_memory(MemoryHandle memory);

/// Puts all of `memory` behind `address`. The same memory may stand behind many addresses.
void map(std::byte* address, std::size_t size, MemoryHandle memory);
void unmap(std::byte* address, std::size_t size);

/// Lets the device read and write a mapping.
void allow_access(std::byte* address, std::size_t size, int device);

}  // namespace wavecheck::devices::vendor
