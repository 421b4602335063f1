// Picks the kernel behind all five RoPE operators, and launches it.
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/common/formats.hpp"
#include "kernels/rope/job.hpp"
#include "kernels/rope/packet_kernel.hpp"
#include "kernels/rope/plan.hpp"
#include "kernels/rope/scalar_kernel.hpp"

namespace wavecheck::kernels {
namespace {

template <typename Format>
hipError_t launch_format(const RopeJob& job, hipStream_t stream) {
  using Bits = typename Format::Bits;
  const auto* in = static_cast<const Bits*>(job.in.data);
  auto* out = static_cast<Bits*>(job.out.data);

  if (const auto plan = plan_rope_packets(job)) {
    constexpr int kWidth = kWidestAccess / sizeof(Bits);
    const std::size_t shared_bytes = sizeof(Rotation) * kWidth * plan->rotation_pitch;
    return launch_tiles(plan->tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
      rope_kernel<Format, kWidth>
          <<<blocks, kBlockThreads, shared_bytes, stream>>>(in, out, *plan, job.angles, first_tile);
    });
  }

  const ScalarPlan plan = plan_rope_scalars(job);
  const std::size_t shared_bytes =
      sizeof(Rotation) * plan.rotation_entries + sizeof(ChannelPair<Bits>) * plan.staged_entries;
  return launch_tiles(plan.tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    rope_scalar_kernel<Format>
        <<<blocks, plan.threads, shared_bytes, stream>>>(in, out, plan, job.angles, first_tile);
  });
}

}  // namespace

hipError_t launch_rope(const RopeJob& job, hipStream_t stream) {
  if (is_empty(job.in.layout)) return hipSuccess;
  switch (job.in.scalar) {
    case Scalar::f16: return launch_format<Fp16>(job, stream);
    case Scalar::bf16: return launch_format<Bf16>(job, stream);
    default: return launch_format<Fp32>(job, stream);
  }
}

}  // namespace wavecheck::kernels
