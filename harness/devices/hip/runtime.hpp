// The HIP code that every back end shares. Each compiles it against its own runtime.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "harness/base/errors.hpp"
#include "harness/devices/device.hpp"

namespace wavecheck::devices {

/// Throws Unavailable, as in "cannot <action>: <error>", unless `error` is success.
void require(hipError_t error, std::string_view action);

/// The finding for a call that ended in an error. `refusal` says why a launch was refused, if that
/// is known.
Failure launch_failure(std::string_view error_name, std::string_view refusal);

/// The finding for an error that the target did not return.
Failure unread_launch_failure(std::string_view error_name, std::string_view refusal);

/// The finding for a launch that ran only in part. `explanation` has the numbers.
Failure wrapped_grid_failure(std::string_view explanation);

/// The error to throw when `size` bytes cannot be had.
Unavailable out_of_memory(std::size_t size, std::string_view label);

/// Throws std::out_of_range unless the range lies within `size` bytes.
void require_within(ByteRange range, std::size_t size);

/// Copies on a stream and waits, so that it never involves the null stream.
[[nodiscard]] hipError_t copy_and_wait(void* to, const void* from, std::size_t size,
                                       hipMemcpyKind kind, hipStream_t stream);

struct StreamDeleter {
  void operator()(hipStream_t stream) const { static_cast<void>(hipStreamDestroy(stream)); }
};
using Stream = std::unique_ptr<std::remove_pointer_t<hipStream_t>, StreamDeleter>;

/// Non-blocking, as PyTorch's side streams are: work on the null stream is not ordered with it.
Stream make_stream();

/// A buffer that checks the ranges of transfers, and leaves the copying to a back end.
class HipBuffer : public Buffer {
 public:
  void write(std::size_t offset, std::span<const std::byte> bytes) final;
  void read(std::size_t offset, std::span<std::byte> bytes) const final;

 protected:
  explicit HipBuffer(std::size_t size) : size_(size) {}

 private:
  virtual void copy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) const = 0;

  std::size_t size_;
};

}  // namespace wavecheck::devices
