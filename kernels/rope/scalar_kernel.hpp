// The RoPE kernel for any layout, which moves one channel an access. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/bits.hpp"
#include "kernels/rope/plan.hpp"
#include "kernels/rope/rotations.hpp"

namespace wavecheck::kernels {

/// A slot's two channels, aligned so that shared memory moves them in one access.
template <typename Bits>
struct alignas(2 * sizeof(Bits)) ChannelPair {
  Bits first;
  Bits second;
};

/// What all the threads of a tile have in common.
struct ScalarTile {
  Array<std::int64_t, kRopeAxes> corner;  ///< The slot counts within the segment.
  Segment segment;
  /// Added to a slot's ScalarStep::fields, these carry into a guard bit exactly if the slot's first
  /// or second channel is outside the tensor.
  std::uint32_t first_slack;
  std::uint32_t second_slack;
};

__device__ __forceinline__ ScalarTile locate(const ScalarPlan& plan, std::uint32_t index) {
  ScalarTile tile{};
  std::uint32_t slot_tile = plan.axes[kSlotAxis].tiles.peel(index);
  const bool later = slot_tile >= plan.first_segment_tiles;
  tile.segment = later ? plan.segments[1] : plan.segments[0];
  if (later) slot_tile -= plan.first_segment_tiles;
  tile.corner[kSlotAxis] = std::int64_t{slot_tile} << plan.axes[kSlotAxis].bits;

  const auto slack = [&](int axis, std::int64_t extent) {
    const std::uint32_t side = 1U << plan.axes[axis].bits;
    return (side - at_most(extent - tile.corner[axis], side)) << plan.field_shifts[axis];
  };
  std::uint32_t outer = 0;
#pragma unroll
  for (int axis = kSlotAxis + 1; axis < kRopeAxes; ++axis) {
    tile.corner[axis] = std::int64_t{plan.axes[axis].tiles.peel(index)} << plan.axes[axis].bits;
    outer += slack(axis, plan.axes[axis].extent);
  }
  tile.first_slack = outer + slack(kSlotAxis, tile.segment.slots);
  tile.second_slack = outer + slack(kSlotAxis, tile.segment.whole_slots);
  return tile;
}

/// The number of this thread's first slot, or kBlockThreads or more if it has none.
__device__ __forceinline__ std::uint32_t first_number(const ScalarPlan& plan,
                                                      const Segment& segment) {
  std::uint32_t rest = threadIdx.x;
  const std::uint32_t slot = segment.lanes.peel(rest);
  return (rest << plan.axes[kSlotAxis].bits) + slot;
}

/// Where one thread's slots lie in one tensor.
class SlotCursor {
 public:
  /// An idle one.
  SlotCursor() = default;

  __device__ __forceinline__ SlotCursor(const ScalarPlan& plan, const ScalarSide& side,
                                        const ScalarTile& tile, std::uint32_t number)
      : own_(step_of(plan, side, number)),
        first_fields_(own_.fields + tile.first_slack),
        second_fields_(own_.fields + tile.second_slack),
        guards_(plan.guards),
        first_(own_.offset + tile.segment.first_channel * side.channel_stride) {
#pragma unroll
    for (int axis = 0; axis < kRopeAxes; ++axis) first_ += tile.corner[axis] * side.strides[axis];
    second_ = first_ + tile.segment.gap * side.channel_stride;
  }

  /// Coordinates only grow from step to step, so a thread that starts outside stays outside.
  [[nodiscard]] __device__ __forceinline__ bool idle() const {
    return (first_fields_ & guards_) != 0;
  }
  [[nodiscard]] __device__ __forceinline__ bool has_first(const ScalarStep& step) const {
    return ((first_fields_ + step.fields) & guards_) == 0;
  }
  [[nodiscard]] __device__ __forceinline__ bool has_second(const ScalarStep& step) const {
    return ((second_fields_ + step.fields) & guards_) == 0;
  }
  [[nodiscard]] __device__ __forceinline__ std::uint64_t first(const ScalarStep& step) const {
    return first_ + step.offset;
  }
  [[nodiscard]] __device__ __forceinline__ std::uint64_t second(const ScalarStep& step) const {
    return second_ + step.offset;
  }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t place(const ScalarStep& step) const {
    return own_.place + step.place;
  }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t rotation(const ScalarStep& step) const {
    return own_.rotation + step.rotation;
  }

 private:
  ScalarStep own_;
  std::uint32_t first_fields_ = 1;
  std::uint32_t second_fields_ = 1;
  std::uint32_t guards_ = 1;
  std::uint64_t first_ = 0;
  std::uint64_t second_ = 0;
};

/// `in` may equal `out`: a block writes only the channels that it has read, and after a barrier.
template <typename Format>
__global__ __launch_bounds__(kBlockThreads) void rope_scalar_kernel(const typename Format::Bits* in,
                                                                    typename Format::Bits* out,
                                                                    const ScalarPlan plan,
                                                                    const Angles angles,
                                                                    std::uint32_t first_tile) {
  using Bits = typename Format::Bits;
  extern __shared__ Rotation rotations[];  // NOLINT(*-avoid-c-arrays)
  auto* staged = reinterpret_cast<ChannelPair<Bits>*>(rotations + plan.rotation_entries);
  const ScalarTile tile = locate(plan, first_tile + blockIdx.x);

  Array<Bits, kScalarSlotsPerThread> firsts{};
  Array<Bits, kScalarSlotsPerThread> seconds{};
  const std::uint32_t number = first_number(plan, tile.segment);
  const bool has_slots = number < kBlockThreads;
  SlotCursor cursor;
  if (has_slots) cursor = SlotCursor(plan, plan.in, tile, number);
  if (!cursor.idle()) {
#pragma unroll
    for (int k = 0; k < kScalarSlotsPerThread; ++k) {
      const ScalarStep& step = plan.in.steps[k];
      if (cursor.has_first(step)) firsts[k] = in[cursor.first(step)];
      if (cursor.has_second(step)) seconds[k] = in[cursor.second(step)];
    }
  }

  if (tile.segment.rotates) {
    const std::int64_t slot = tile.corner[kSlotAxis];
    const RotationWindow window{
        tile.corner[kTokenAxis], tile.corner[kBatchAxis], tile.segment.first_pair + slot,
        at_most(tile.segment.slots - slot, 1U << plan.axes[kSlotAxis].bits)};
    fill_rotations<Format>(plan.rotations, angles, window, plan.rotation_pitch,
                           [&](std::uint32_t pair) { return rotations + pair; });
  }
  if (plan.staged_entries != 0 && !cursor.idle()) {
#pragma unroll
    for (int k = 0; k < kScalarSlotsPerThread; ++k) {
      staged[cursor.place(plan.in.steps[k])] = {firsts[k], seconds[k]};
    }
  }
  __syncthreads();

  if (has_slots) cursor = SlotCursor(plan, plan.out, tile, number);
  if (cursor.idle()) return;
#pragma unroll
  for (int k = 0; k < kScalarSlotsPerThread; ++k) {
    const ScalarStep& step = plan.out.steps[k];
    if (!cursor.has_first(step)) continue;
    ChannelPair<Bits> slot{firsts[k], seconds[k]};
    if (plan.staged_entries != 0) slot = staged[cursor.place(step)];
    if (tile.segment.rotates) {
      const auto turned = turn<Format>(rotations[cursor.rotation(step)], slot.first, slot.second);
      slot = {turned.u, turned.v};
    }
    out[cursor.first(step)] = slot.first;
    if (cursor.has_second(step)) out[cursor.second(step)] = slot.second;
  }
}

}  // namespace wavecheck::kernels
