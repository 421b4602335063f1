// How a RopeJob is cut into tiles, and a tile shared among threads.
//
// A slot is two packets of one head: as many pairs as a packet has channels, or channels that pass
// through. A packet is 16 bytes in a PacketPlan and one channel in a ScalarPlan. A tile is a box of
// slots over (token, batch, head, slot within the head). Its sides are powers of two, so a slot's
// number within the tile splits into a bit field for each axis.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/common/array.hpp"
#include "kernels/common/bits.hpp"
#include "kernels/common/divider.hpp"
#include "kernels/common/grid.hpp"
#include "kernels/rope/job.hpp"

namespace wavecheck::kernels {

/// Four 16-byte loads in flight for each thread hide memory latency.
inline constexpr int kPacketSlotsPerThread = 2;

/// Sixteen single channels do the same, and spread the cost of finding a thread's first slot.
inline constexpr int kScalarSlotsPerThread = 8;

struct RopeStrides {
  std::int64_t token = 0;
  std::int64_t batch = 0;
  std::int64_t head = 0;
  std::int64_t channel = 0;
};

/// One side of the box.
struct TileAxis {
  std::int64_t extent = 1;
  std::uint32_t bits = 0;  ///< A tile covers 2^bits coordinates.
  Divider tiles;
};

/// The rotations that a tile needs. Its heads all share them.
struct RotationTile {
  Pairing pairing;
  std::int64_t tokens = 0;
  std::int64_t batches = 0;
  std::uint32_t batch_bits = 0;  ///< 0 unless the angles depend on the batch.
  std::uint32_t token_bits = 0;
  bool rows_first = false;  ///< Neighbouring lanes take neighbouring table rows, not columns.
  bool transpose = false;

  /// The threads that work them out form a grid of rows by pairs, and `inner_lanes` is its faster
  /// side.
  std::uint32_t row_lanes = 1;
  Divider inner_lanes;
};

/// The channels that are copied. The n-th slot of them starts at channels n * width and
/// n * width + gap, counted from `first_channel`; the last may lack its second packet.
struct PassThrough {
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
  std::int64_t gap = 0;
};

/// A slot's number is, from the lowest bits: slot within the head | head | batch | token.
struct PacketPlan {
  RopeStrides in;  ///< The channel stride is 1 or 0.
  RopeStrides out;
  PassThrough pass;

  TileAxis token;
  TileAxis batch;
  TileAxis head;
  TileAxis slot;
  std::uint32_t tiles = 0;

  RotationTile rotations;
  std::uint32_t rotation_pitch = 0;  ///< In shared memory, from one pair of a slot to the next.
};

inline constexpr int kSlotAxis = 0;
inline constexpr int kHeadAxis = 1;
inline constexpr int kBatchAxis = 2;
inline constexpr int kTokenAxis = 3;
inline constexpr int kRopeAxes = 4;

/// Slots whose channels are evenly spaced: a section, or the channels that are copied. A head has
/// at most two segments, and a tile stays within one.
struct Segment {
  std::int64_t first_channel = 0;
  std::int64_t gap = 0;  ///< From a slot's first channel to its second.
  std::int64_t slots = 0;
  std::int64_t whole_slots = 0;  ///< The last slot may lack its second channel.
  std::int64_t first_pair = 0;
  bool rotates = false;
  /// Threads for each head. Where that is less than the tile's side, the slot numbers past the
  /// segment's end get no thread, so that 33 slots do not cost as much as 64.
  Divider lanes{};
};

/// Where a slot lies, relative to its tile. Numbers with no bit in common add as their steps do, so
/// a thread works out one step and takes the others from the host.
struct ScalarStep {
  std::uint64_t offset = 0;    ///< Unsigned, since it may overflow for a slot outside the tensor.
  std::uint32_t fields = 0;    ///< Its coordinates, each with a guard bit above it.
  std::uint32_t place = 0;     ///< Among the staged slots.
  std::uint32_t rotation = 0;  ///< Among the rotations.
};

/// The input or the output. Each numbers a tile's slots in its own order in memory.
struct ScalarSide {
  Array<std::uint64_t, kRopeAxes> strides{};
  std::uint64_t channel_stride = 0;
  Array<std::uint32_t, kRopeAxes> shifts{};  ///< Where each axis starts in a slot's number.
  Array<ScalarStep, kScalarSlotsPerThread> steps{};
};

struct ScalarPlan {
  ScalarSide in;
  ScalarSide out;
  Array<Segment, 2> segments{};
  std::uint32_t first_segment_tiles = 0;
  std::uint32_t threads = kBlockThreads;

  Array<TileAxis, kRopeAxes> axes{};
  std::uint32_t tiles = 0;
  Array<std::uint32_t, kRopeAxes> field_shifts{};
  std::uint32_t guards = 0;

  RotationTile rotations;
  Array<std::uint32_t, kRopeAxes> rotation_strides{};
  std::uint32_t rotation_pitch = 0;  ///< In shared memory, from one row to the next.
  std::uint32_t rotation_entries = 0;
  /// 0 if both sides number slots alike. Otherwise slots change threads in shared memory.
  std::uint32_t staged_entries = 0;
};

/// Skips an entry after every 32, so that a wave meets 32 banks whichever axis its lanes follow.
__host__ __device__ inline std::uint32_t skewed(std::uint32_t number) {
  constexpr std::uint32_t kBankBits = 5;
  return number + (number >> kBankBits) + (number >> 2 * kBankBits);
}

__host__ __device__ inline ScalarStep step_of(const ScalarPlan& plan, const ScalarSide& side,
                                              std::uint32_t number) {
  ScalarStep step;
  for (int axis = 0; axis < kRopeAxes; ++axis) {
    const std::uint32_t coordinate = low_bits(number >> side.shifts[axis], plan.axes[axis].bits);
    step.offset += coordinate * side.strides[axis];
    step.fields += coordinate << plan.field_shifts[axis];
    step.place += coordinate << plan.out.shifts[axis];
    step.rotation += coordinate * plan.rotation_strides[axis];
  }
  step.place = skewed(step.place);
  return step;
}

/// Nothing unless every packet is one aligned access. `job` must not be empty.
std::optional<PacketPlan> plan_rope_packets(const RopeJob& job);

/// Serves any job that is not empty.
ScalarPlan plan_rope_scalars(const RopeJob& job);

}  // namespace wavecheck::kernels
