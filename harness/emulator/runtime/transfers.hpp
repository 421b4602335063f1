// Copies and fills that the host asks for.
#pragma once

#include <cstddef>
#include <cstdint>

#include "harness/emulator/runtime/api.hpp"

namespace wavecheck::emulator {

// Each checks its ranges at once and queues the work. A range that leaves its allocation gives
// hipErrorInvalidValue.

/// Ordinary host memory is done with on return, as HIP promises: a source is copied aside unless
/// the caller `will_wait`, and for a destination the stream is waited for.
hipError_t submit_copy(Machine& device, Stream& stream, void* to, const void* from,
                       std::size_t size, bool will_wait);

/// Stores the low `element_size` bytes of `value`, `count` times.
hipError_t submit_fill(Machine& device, Stream& stream, void* to, std::uint32_t value,
                       std::size_t element_size, std::size_t count);

}  // namespace wavecheck::emulator
