// The RoPE kernel for aligned, contiguous heads, which moves 16 bytes an access. A block loads its
// tile into registers, works out the tile's rotations in shared memory while those loads are in
// flight, then rotates and stores. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/bits.hpp"
#include "kernels/common/packet.hpp"
#include "kernels/rope/plan.hpp"
#include "kernels/rope/rotations.hpp"

namespace wavecheck::kernels {

struct Coordinates {
  std::int64_t slot;
  std::int64_t head;
  std::int64_t batch;
  std::int64_t token;
};

__device__ __forceinline__ Coordinates corner_of(const PacketPlan& plan, std::uint32_t tile) {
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
__device__ __forceinline__ Span span_of(const PacketPlan& plan, std::int64_t slot) {
  const Pairing& pairing = plan.rotations.pairing;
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
  __device__ __forceinline__ void load(const Bits* in, const PacketPlan& plan,
                                       const Coordinates& corner, std::uint32_t number) {
    const std::uint32_t slot = peel_bits(number, plan.slot.bits);
    const std::uint32_t head = peel_bits(number, plan.head.bits);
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
    angle_set_ = (token << plan.rotations.batch_bits | low_bits(batch, plan.rotations.batch_bits))
                     << plan.slot.bits |
                 slot;
    out_offset_ = offset_of(plan.out, at, span.channel);
    out_gap_ = span.gap;

    const Bits* from = in + offset_of(plan.in, at, span.channel);
    first_.load(from, plan.in.channel);
    if (work_ != Work::copy_first) second_.load(from + span.gap * plan.in.channel, plan.in.channel);
  }

  __device__ __forceinline__ void store(Bits* out, const PacketPlan& plan,
                                        const Rotation* rotations) {
    if (work_ == Work::none) return;
    if (work_ == Work::rotate) {
      if (plan.rotations.pairing.interleaved) {
        rotate<true>(rotations + angle_set_, plan.rotation_pitch);
      } else {
        rotate<false>(rotations + angle_set_, plan.rotation_pitch);
      }
    }
    Bits* to = out + out_offset_;
    first_.store(to);
    if (work_ != Work::copy_first) second_.store(to + out_gap_);
  }

 private:
  template <bool Interleaved>
  __device__ __forceinline__ void rotate(const Rotation* rotations, std::uint32_t pitch) {
    Packet<Bits, Width> first;
    Packet<Bits, Width> second;
    // Channels are numbered through both packets.
    const auto get = [&](int i) { return i < Width ? first_.get(i) : second_.get(i - Width); };
    const auto put = [&](int i, Bits bits) {
      if (i < Width) {
        first.put(i, bits);
      } else {
        second.put(i - Width, bits);
      }
    };

#pragma unroll
    for (int pair = 0; pair < Width; ++pair) {
      const int u_index = Interleaved ? 2 * pair : pair;
      const int v_index = Interleaved ? 2 * pair + 1 : pair + Width;
      const auto turned = turn<Format>(rotations[pair * pitch], get(u_index), get(v_index));
      put(u_index, turned.u);
      put(v_index, turned.v);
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

/// `in` may equal `out`: a thread writes only the channels that it has read.
template <typename Format, int Width>
__global__ __launch_bounds__(kBlockThreads) void rope_kernel(const typename Format::Bits* in,
                                                             typename Format::Bits* out,
                                                             const PacketPlan plan,
                                                             const Angles angles,
                                                             std::uint32_t first_tile) {
  extern __shared__ Rotation rotations[];  // NOLINT(*-avoid-c-arrays)
  const std::uint32_t thread = threadIdx.x;
  const Coordinates corner = corner_of(plan, first_tile + blockIdx.x);
  Array<Slot<Format, Width>, kPacketSlotsPerThread> slots;
#pragma unroll
  for (int k = 0; k < kPacketSlotsPerThread; ++k) {
    slots[k].load(in, plan, corner, thread + k * kBlockThreads);
  }

  // The order is [pair within the slot][token][batch][slot]. With the slot innermost, neighbouring
  // lanes later read neighbouring entries, free of bank conflicts.
  const std::int64_t first_pair = corner.slot * Width;
  if (const std::int64_t pairs = plan.rotations.pairing.pairs - first_pair; pairs > 0) {
    const RotationWindow window{corner.token, corner.batch, first_pair,
                                at_most(pairs, Width << plan.slot.bits)};
    fill_rotations<Format>(plan.rotations, angles, window, 1U << plan.slot.bits,
                           [&](std::uint32_t pair) {
                             return rotations + pair % Width * plan.rotation_pitch + pair / Width;
                           });
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < kPacketSlotsPerThread; ++k) slots[k].store(out, plan, rotations);
}

}  // namespace wavecheck::kernels
