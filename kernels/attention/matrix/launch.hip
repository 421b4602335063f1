#include <hip/hip_runtime.h>

#include <cstdint>
#include <optional>

#include "kernels/attention/matrix/backward.hpp"
#include "kernels/attention/matrix/forward.hpp"
#include "kernels/attention/matrix/launch.hpp"
#include "kernels/attention/plan.hpp"

namespace wavecheck::kernels::attention::matrix {
namespace {

static_assert(tile::kSize == kBandRows);

/// Under a causal window a sequence's last queries have the most work, so they start first.
__device__ __forceinline__ Placement locate_queries(const Job& job, const Plan& plan,
                                                    std::uint32_t first_block) {
  return locate(job, plan, Rows::queries, plan.blocks - 1 - (first_block + blockIdx.x));
}

template <typename Format, int Channels>
__global__ __launch_bounds__(kThreads) void attention_matrix_forward_kernel(
    const Job job, const Plan plan, std::uint32_t first_block) {
  if constexpr (tile::kHasUnits) {
    const Placement placement = locate_queries(job, plan, first_block);
    if (!placement.rows.empty()) attend<Format, Channels>(job, placement);
  }
}

template <typename Format, int Channels>
__global__ __launch_bounds__(kThreads) void attention_matrix_dq_kernel(const Job job,
                                                                       const GradientJob gradients,
                                                                       const Plan plan,
                                                                       std::uint32_t first_block) {
  if constexpr (tile::kHasUnits) {
    const Placement placement = locate_queries(job, plan, first_block);
    if (!placement.rows.empty()) find_dq<Format, Channels>(job, gradients, placement);
  }
}

template <typename Format, int Channels>
__global__ __launch_bounds__(kThreads) void attention_matrix_dkdv_kernel(
    const Job job, const GradientJob gradients, const Plan plan, std::uint32_t first_block) {
  if constexpr (tile::kHasUnits) {
    const Placement placement = locate(job, plan, Rows::keys, first_block + blockIdx.x);
    if (!placement.rows.empty()) find_dk_and_dv<Format, Channels>(job, gradients, placement);
  }
}

template <typename Format, int Channels>
struct Instance {
  /// Compiled for a chip without matrix units, a kernel is empty and needs no shared memory. Asking
  /// for that is right whichever of its targets the runtime has chosen, as a chip's name is not.
  template <typename Launch>
  static std::optional<hipError_t> if_compiled(const Launch& launch) {
    hipFuncAttributes attributes{};
    const hipError_t status = hipFuncGetAttributes(
        &attributes,
        reinterpret_cast<const void*>(attention_matrix_forward_kernel<Format, Channels>));
    if (status != hipSuccess) return status;
    if (attributes.sharedSizeBytes == 0) return std::nullopt;
    return launch(Instance{});
  }

  static hipError_t forward(const Job& job, hipStream_t stream) {
    const Plan plan = plan_blocks(job, job.queries, kBandBits);
    return launch_tiles(plan.blocks, [&](std::uint32_t first_block, std::uint32_t blocks) {
      attention_matrix_forward_kernel<Format, Channels>
          <<<blocks, kThreads, 0, stream>>>(job, plan, first_block);
    });
  }

  static hipError_t backward(const Job& job, const GradientJob& gradients, hipStream_t stream) {
    // Planning can throw, so it all comes before the first launch.
    const Plan by_query = plan_blocks(job, job.queries, kBandBits);
    const Plan by_key = plan_blocks(job, job.keys, kBandBits);

    const hipError_t status =
        launch_tiles(by_query.blocks, [&](std::uint32_t first_block, std::uint32_t blocks) {
          attention_matrix_dq_kernel<Format, Channels>
              <<<blocks, kThreads, 0, stream>>>(job, gradients, by_query, first_block);
        });
    if (status != hipSuccess) return status;
    return launch_tiles(by_key.blocks, [&](std::uint32_t first_block, std::uint32_t blocks) {
      attention_matrix_dkdv_kernel<Format, Channels>
          <<<blocks, kThreads, 0, stream>>>(job, gradients, by_key, first_block);
    });
  }
};

template <typename Format, typename Launch>
std::optional<hipError_t> with_head_size(int head_size, const Launch& launch) {
  if (head_size <= 64) return Instance<Format, 64>::if_compiled(launch);
  if (head_size <= 128) return Instance<Format, 128>::if_compiled(launch);
  return Instance<Format, kMaxHeadSize>::if_compiled(launch);
}

/// Returns launch(instance), for the instance that serves the job.
template <typename Launch>
std::optional<hipError_t> with_instance(const Job& job, const Launch& launch) {
  if (job.out.scalar == Scalar::f16) return with_head_size<Fp16>(job.head_size, launch);
  if (job.out.scalar == Scalar::bf16) return with_head_size<Bf16>(job.head_size, launch);
  return std::nullopt;
}

}  // namespace

bool is_available() {
  return Instance<Fp16, 64>::if_compiled([](auto /*instance*/) { return hipSuccess; }).has_value();
}

std::optional<hipError_t> launch_forward(const Job& job, hipStream_t stream) {
  return with_instance(job,
                       [&](auto instance) { return decltype(instance)::forward(job, stream); });
}

std::optional<hipError_t> launch_backward(const Job& job, const GradientJob& gradients,
                                          hipStream_t stream) {
  return with_instance(
      job, [&](auto instance) { return decltype(instance)::backward(job, gradients, stream); });
}

}  // namespace wavecheck::kernels::attention::matrix
