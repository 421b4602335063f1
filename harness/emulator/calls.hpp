// Tells the emulated device where a library's call begins and ends, so that it can hold the
// library's work to the caller's stream. Work outside a call is held to nothing.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace wavecheck::emulator {

/// A caller hands its tensors to a library, to be worked on in `stream` (a hipStream_t), behind
/// work of its own that has not run yet. If `concurrent`, the caller has not waited for the call
/// before. Throws std::invalid_argument for a stream that does not exist.
void begin_call(void* stream, bool concurrent = false);

/// The library has returned, and the caller goes on to use the results in its stream.
void end_call();

/// Whether, in the latest call, the library's host code read memory that sampled work had left
/// incomplete. What it did from then on may be wrong through no fault of its own.
bool misled_host();

struct HostAccess {
  const void* data = nullptr;
  std::size_t size = 0;
  bool writes = false;
};

/// The host is about to do a kernel's job, as the next work of `stream`. This runs what that work
/// comes after, and shows its accesses to the checkers, but it is no wait of the host's. `name`
/// must outlive the device. Returns a hipError_t.
int begin_host_work(void* stream, std::string_view name, std::span<const HostAccess> accesses);

/// As hipMemcpyAsync within the device, for an ATen operator called `name`.
int submit_named_copy(void* stream, std::string_view name, void* to, const void* from,
                      std::size_t size);

/// While it lives, work is the caller's and not the library's, and waiting orders nothing of the
/// library's: for what a harness does in the middle of a call, and a real caller would not.
class OutsideCall {
 public:
  OutsideCall();
  OutsideCall(const OutsideCall&) = delete;
  OutsideCall& operator=(const OutsideCall&) = delete;
  ~OutsideCall();
};

}  // namespace wavecheck::emulator
