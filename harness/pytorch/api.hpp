// The emulator as PyTorch's device `cuda`. This library must be loaded before `import torch`, which
// fixes the hooks for good, and installed after it, which may register another runtime's guard.
// A worker, the Python package and the libraries that extensions link all reach it by these names.
#pragma once

#include <cstddef>

namespace wavecheck::pytorch {

/// What a harness does in the device's place. Any of them may throw.
struct Harness {
  void* (*allocate)(std::size_t size);  ///< On the current device.
  void (*release)(void* data);
  /// An ATen operator is about to work on the host, on tensors of up to this size.
  void (*before_host_work)(const char* op, std::size_t bytes);
  /// The device cannot do what it was asked to, which is no fault of the caller's.
  void (*note_refusal)(const char* reason);
};

}  // namespace wavecheck::pytorch

#pragma GCC visibility push(default)
extern "C" {

/// Returns null, or why the device cannot be installed. With no target the emulator keeps its own.
const char* wavecheck_torch_install(const char* target);

/// Without a harness, tensors are plain allocations of the emulator's.
void wavecheck_torch_attach(const wavecheck::pytorch::Harness* harness);

/// From now on a plain allocation is refused if it is larger, or if the host can hardly hold it.
void wavecheck_torch_limit_allocations(std::size_t bytes);

// An `index` is a device's, and a negative one stands for the current device.

/// Makes a device current, and returns the one that was. It returns -1 if there is no such device.
int wavecheck_torch_exchange_device(int index);

/// The calling thread's current stream. A hipStream_t is its own id among PyTorch's streams.
void* wavecheck_torch_stream(int index);
void wavecheck_torch_set_stream(void* stream, int index);
void* wavecheck_torch_pool_stream(int priority, int index);

/// A c10::Allocator, over the next two.
void* wavecheck_torch_allocator();
void* wavecheck_torch_allocate(std::size_t size);
void wavecheck_torch_free(void* data);
/// Of live tensors, now or at the most since the peak was reset.
std::size_t wavecheck_torch_allocated_bytes(bool at_peak, int index);
void wavecheck_torch_reset_peak(int index);

/// A JSON object with the names of `torch.cuda.get_device_properties`.
const char* wavecheck_torch_properties();

/// Throws, and tells the harness that the limit is ours.
[[noreturn]] void wavecheck_torch_refuse(const char* reason);
}
#pragma GCC visibility pop
