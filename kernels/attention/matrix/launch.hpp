// Attention on matrix units, for fp16 and bf16.
#pragma once

#include <hip/hip_runtime_api.h>

#include <optional>

#include "kernels/attention/job.hpp"

namespace wavecheck::kernels::attention::matrix {

/// Whether the current device has such units, and the kernels were compiled for them.
[[nodiscard]] bool is_available();

/// Each gives no status, and launches nothing, if `out` is fp32 or the device has no such units.
[[nodiscard]] std::optional<hipError_t> launch_forward(const Job& job, hipStream_t stream);
[[nodiscard]] std::optional<hipError_t> launch_backward(const Job& job,
                                                        const GradientJob& gradients,
                                                        hipStream_t stream);

}  // namespace wavecheck::kernels::attention::matrix
