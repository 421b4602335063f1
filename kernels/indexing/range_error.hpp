// Turns the device's verdict on the indices into an exception.
#pragma once

#include <hip/hip_runtime_api.h>

#include "kernels/indexing/geometry.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

/// Waits for `stream`, and throws std::out_of_range if the device's `status` names a bad index.
[[nodiscard]] hipError_t await_range_check(const Indices& indices, const Status* status,
                                           hipStream_t stream);

}  // namespace wavecheck::kernels::indexing
