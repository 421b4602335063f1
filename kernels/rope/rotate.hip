// The kernel behind all five RoPE operators. A block loads its tile into registers, works out the
// tile's rotations in shared memory while those loads are in flight, then rotates and stores.
#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>

#include "kernels/common/formats.hpp"
#include "kernels/common/packet.hpp"
#include "kernels/rope/angles.hpp"
#include "kernels/rope/job.hpp"
#include "kernels/rope/plan.hpp"

namespace wavecheck::kernels {
namespace {

__device__ __forceinline__ std::uint32_t low_bits(std::uint32_t value, std::uint32_t bits) {
  return value & ((1U << bits) - 1);
}

/// Returns the lowest bits of `value`, and leaves the others.
__device__ __forceinline__ std::uint32_t peel_bits(std::uint32_t& value, std::uint32_t bits) {
  const std::uint32_t field = low_bits(value, bits);
  value >>= bits;
  return field;
}

struct Coordinates {
  std::int64_t slot;
  std::int64_t head;
  std::int64_t batch;
  std::int64_t token;
};

__device__ __forceinline__ Coordinates corner_of(const RopePlan& plan, std::uint32_t tile) {
  Coordinates corner{};
  corner.slot = std::int64_t{plan.slot.tiles.peel(tile)} << plan.slot.bits;
  corner.head = std::int64_t{plan.head.tiles.peel(tile)} << plan.head.bits;
  corner.batch = std::int64_t{plan.batch.tiles.peel(tile)} << plan.batch.bits;
  corner.token = std::int64_t{tile} << plan.token.bits;
  return corner;
}

__device__ __forceinline__ std::int64_t offset_of(const RopeStrides& strides, const Coordinates& at,
                                                  std::int64_t channel) {
  return at.token * strides.token + at.batch * strides.batch + at.head * strides.head +
         channel * strides.channel;
}

enum class Work : std::uint8_t { none, copy_first, copy_both, rotate };

/// The channels of a slot: two packets, `gap` channels apart.
struct Span {
  Work work;
  std::int64_t channel;
  std::int64_t gap;
};

template <int Width>
__device__ __forceinline__ Span span_of(const RopePlan& plan, std::int64_t slot) {
  const Pairing& pairing = plan.pairing;
  const std::int64_t pair = slot * Width;
  if (pair >= pairing.pairs) {
    const std::int64_t passed = pair - pairing.pairs;
    return {passed + plan.pass.gap < plan.pass.channels ? Work::copy_both : Work::copy_first,
            plan.pass.first_channel + passed, plan.pass.gap};
  }
  if (pairing.interleaved) return {Work::rotate, pairing.first_channel + 2 * pair, Width};
  const std::int64_t skipped = pair < pairing.section_pairs ? 0 : pairing.section_pairs;
  return {Work::rotate, pairing.first_channel + skipped + pair, pairing.section_pairs};
}

/// One slot on its way from the input to the output.
template <typename Format, int Width>
class Slot {
 public:
  using Bits = typename Format::Bits;

  /// `number` is the slot's number within the tile. One outside the tensor does nothing.
  __device__ __forceinline__ void load(const Bits* in, const RopePlan& plan,
                                       const Coordinates& corner, std::uint32_t number) {
    std::uint32_t head = peel_bits(number, plan.head_low_bits);
    const std::uint32_t slot = peel_bits(number, plan.slot.bits);
    head |= peel_bits(number, plan.head.bits - plan.head_low_bits) << plan.head_low_bits;
    const std::uint32_t batch = peel_bits(number, plan.batch.bits);
    const std::uint32_t token = peel_bits(number, plan.token.bits);
    const Coordinates at{corner.slot + slot, corner.head + head, corner.batch + batch,
                         corner.token + token};
    if (number != 0 || at.slot >= plan.slot.extent || at.head >= plan.head.extent ||
        at.batch >= plan.batch.extent || at.token >= plan.token.extent) {
      return;
    }

    const Span span = span_of<Width>(plan, at.slot);
    work_ = span.work;
    angle_set_ = (token << plan.angle_batch_bits | low_bits(batch, plan.angle_batch_bits))
                     << plan.slot.bits |
                 slot;
    out_offset_ = offset_of(plan.out, at, span.channel);
    out_gap_ = span.gap * plan.out.channel;

    const Bits* from = in + offset_of(plan.in, at, span.channel);
    first_.load(from, plan.in.channel, plan.in.whole_packets);
    if (work_ != Work::copy_first) {
      second_.load(from + span.gap * plan.in.channel, plan.in.channel, plan.in.whole_packets);
    }
  }

  __device__ __forceinline__ void store(Bits* out, const RopePlan& plan,
                                        const Rotation* rotations) {
    if (work_ == Work::none) return;
    if (work_ == Work::rotate) {
      // With one channel in a packet, the two styles place a pair alike.
      if (Width > 1 && plan.pairing.interleaved) {
        rotate<(Width > 1)>(rotations + angle_set_, plan.angle_bits);
      } else {
        rotate<false>(rotations + angle_set_, plan.angle_bits);
      }
    }
    Bits* to = out + out_offset_;
    first_.store(to, plan.out.channel, plan.out.whole_packets);
    if (work_ != Work::copy_first) {
      second_.store(to + out_gap_, plan.out.channel, plan.out.whole_packets);
    }
  }

 private:
  template <bool Interleaved>
  __device__ __forceinline__ void rotate(const Rotation* rotations, std::uint32_t angle_bits) {
    Packet<Bits, Width> first;
    Packet<Bits, Width> second;
    // Channels are numbered through both packets.
    const auto get = [&](int i) {
      return Format::widen(i < Width ? first_.get(i) : second_.get(i - Width));
    };
    const auto put = [&](int i, float value) {
      if (i < Width) {
        first.put(i, Format::narrow(value));
      } else {
        second.put(i - Width, Format::narrow(value));
      }
    };

#pragma unroll
    for (int pair = 0; pair < Width; ++pair) {
      const int u_index = Interleaved ? 2 * pair : pair;
      const int v_index = Interleaved ? 2 * pair + 1 : pair + Width;
      const float u = get(u_index);
      const float v = get(v_index);
      const Rotation rotation = rotations[pair << angle_bits];
      // The explicit fmaf leaves the compiler no choice of which product to fuse.
      put(u_index, fmaf(rotation.uu, u, rotation.uv * v));
      put(v_index, fmaf(rotation.vv, v, rotation.vu * u));
    }
    first_ = first;
    second_ = second;
  }

  Packet<Bits, Width> first_;
  Packet<Bits, Width> second_;
  std::int64_t out_offset_ = 0;
  std::int64_t out_gap_ = 0;
  std::uint32_t angle_set_ = 0;
  Work work_ = Work::none;
};

/// Fills rotations[pair within the slot][token][batch][slot]. With the slot innermost, neighbouring
/// lanes later read neighbouring entries, free of bank conflicts.
template <typename Format, int Width>
__device__ __forceinline__ void fill_rotations(Rotation* rotations, const RopePlan& plan,
                                               const Angles& angles, const Coordinates& corner,
                                               std::uint32_t thread) {
  const std::uint32_t count = std::uint32_t{Width} << plan.angle_bits;
  for (std::uint32_t index = thread; index < count; index += kBlockThreads) {
    std::uint32_t rest = index;
    const std::int64_t slot = corner.slot + peel_bits(rest, plan.slot.bits);
    const std::int64_t batch = corner.batch + peel_bits(rest, plan.angle_batch_bits);
    const std::int64_t token = corner.token + peel_bits(rest, plan.token.bits);
    const std::int64_t pair = slot * Width + rest;
    if (pair < plan.pairing.pairs && batch < plan.batch.extent && token < plan.token.extent) {
      const Rotation forward = rotation_of<Format>(angles, plan.pairing, {token, batch, pair});
      Rotation rotation = forward;
      if (plan.transpose) {
        rotation.uv = forward.vu;
        rotation.vu = forward.uv;
      }
      rotations[index] = rotation;
    }
  }
}

/// `in` may equal `out`: a thread writes only the channels that it has read.
template <typename Format, int Width>
__global__ __launch_bounds__(kBlockThreads) void rope_kernel(const typename Format::Bits* in,
                                                             typename Format::Bits* out,
                                                             const RopePlan plan,
                                                             const Angles angles,
                                                             std::uint32_t first_tile) {
  extern __shared__ Rotation rotations[];  // NOLINT(*-avoid-c-arrays)
  const std::uint32_t thread = threadIdx.x;
  const Coordinates corner = corner_of(plan, first_tile + blockIdx.x);
  Array<Slot<Format, Width>, kSlotsPerThread> slots;
#pragma unroll
  for (int k = 0; k < kSlotsPerThread; ++k) {
    slots[k].load(in, plan, corner, thread + k * kBlockThreads);
  }

  fill_rotations<Format, Width>(rotations, plan, angles, corner, thread);
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kSlotsPerThread; ++k) slots[k].store(out, plan, rotations);
}

template <typename Format, int Width>
hipError_t launch_width(const RopeJob& job, const RopePlan& plan, hipStream_t stream) {
  using Bits = typename Format::Bits;
  const std::size_t shared_bytes = sizeof(Rotation) * Width << plan.angle_bits;
  return launch_tiles(plan.tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
    rope_kernel<Format, Width><<<blocks, kBlockThreads, shared_bytes, stream>>>(
        static_cast<const Bits*>(job.in.data), static_cast<Bits*>(job.out.data), plan, job.angles,
        first_tile);
  });
}

template <typename Format>
hipError_t launch_format(const RopeJob& job, const RopePlan& plan, hipStream_t stream) {
  constexpr int kWidest = kWidestAccess / sizeof(typename Format::Bits);
  return plan.width == kWidest ? launch_width<Format, kWidest>(job, plan, stream)
                               : launch_width<Format, 1>(job, plan, stream);
}

}  // namespace

hipError_t launch_rope(const RopeJob& job, hipStream_t stream) {
  if (is_empty(job.in.layout)) return hipSuccess;
  const RopePlan plan = plan_rope(job);
  switch (job.in.scalar) {
    case Scalar::f16: return launch_format<Fp16>(job, plan, stream);
    case Scalar::bf16: return launch_format<Bf16>(job, plan, stream);
    default: return launch_format<Fp32>(job, plan, stream);
  }
}

}  // namespace wavecheck::kernels
