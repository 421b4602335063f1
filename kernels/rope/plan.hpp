// How a RopeJob is cut into tiles, and a tile shared among threads.
//
// A slot is two packets of one head, each of `width` channels: that many pairs, or channels that
// pass through. A tile is a box of slots over (token, batch, head, slot within the head). Its sides
// are powers of two, so a slot's number within the tile splits into bit fields. From the lowest:
//
//   low bits of the head | slot within the head | high bits of the head | batch | token
#pragma once

#include <cstdint>

#include "kernels/common/divider.hpp"
#include "kernels/common/grid.hpp"
#include "kernels/rope/job.hpp"

namespace wavecheck::kernels {

/// Four 16-byte loads in flight for each thread hide memory latency.
inline constexpr int kSlotsPerThread = 2;

struct RopeStrides {
  std::int64_t token = 0;
  std::int64_t batch = 0;
  std::int64_t head = 0;
  std::int64_t channel = 0;
  bool whole_packets = false;  ///< Every packet is contiguous and 16-byte aligned.
};

/// One side of the box.
struct TileAxis {
  std::int64_t extent = 1;
  std::uint32_t bits = 0;  ///< A tile covers 2^bits coordinates.
  Divider tiles;
};

/// The channels that are copied. The n-th slot of them starts at channels n * width and
/// n * width + gap, counted from `first_channel`; the last may lack its second packet.
struct PassThrough {
  std::int64_t first_channel = 0;
  std::int64_t channels = 0;
  std::int64_t gap = 0;
};

struct RopePlan {
  int width = 1;
  RopeStrides in;
  RopeStrides out;
  Pairing pairing;
  PassThrough pass;
  bool transpose = false;

  TileAxis token;
  TileAxis batch;
  TileAxis head;
  TileAxis slot;
  std::uint32_t head_low_bits = 0;
  std::uint32_t tiles = 0;

  /// batch.bits if the angles depend on the batch, else 0.
  std::uint32_t angle_batch_bits = 0;
  /// A tile needs 2^angle_bits sets of `width` rotations: its heads all share them.
  std::uint32_t angle_bits = 0;
};

/// `job` must not be empty.
RopePlan plan_rope(const RopeJob& job);

}  // namespace wavecheck::kernels
