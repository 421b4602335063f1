// The host's share of a roll: reduce it to as few axes as possible, then cut those into tiles.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/common/array.hpp"
#include "kernels/common/divider.hpp"
#include "kernels/common/grid.hpp"
#include "kernels/roll/roll.hpp"

namespace wavecheck::kernels {

/// The bytes of an element count as one more axis, which is how any element size is served.
inline constexpr int kMaxRollAxes = kMaxRank + 1;

/// Coordinate i reads the input at ((i + start) mod extent) * stride.
struct RollAxis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  std::int64_t start = 0;
};

/// A roll as a walk over a box, innermost axis first. Step i of the walk writes the output at
/// (i + out_start) mod size. Everything counts units of `unit_bytes`.
struct RollWalk {
  int unit_bytes = 1;
  int rank = 0;
  Array<RollAxis, kMaxRollAxes> axes{};
  std::int64_t size = 0;
  std::int64_t out_start = 0;  ///< Not 0 only in a flattened roll of a non-dense input.
};

/// A RollAxis that is short enough for 32-bit coordinates.
struct ShortRollAxis {
  Divider extent;
  std::uint32_t start = 0;
  std::int64_t stride = 0;
};

/// A tile is a run of consecutive steps: all of the inner axes, one chunk of the `cut` axis, and
/// one coordinate of each outer axis. So only the cut axis needs 64-bit coordinates, once a tile.
struct RollTiling {
  int inner_rank = 0;
  int rank = 0;
  Array<ShortRollAxis, kMaxRollAxes - 1> axes{};  ///< The inner axes, then the outer ones.
  std::uint32_t inner_size = 1;

  RollAxis cut;
  std::uint32_t chunk_length = 1;
  Divider chunks;

  std::uint32_t tiles = 0;
  std::int64_t size = 0;
  std::int64_t out_start = 0;
};

/// Loads that a thread has in flight: 32 bytes hide memory latency, and 8 loads bound registers.
constexpr int roll_units_per_thread(int unit_bytes) {
  return std::min(8, 32 / unit_bytes);
}

/// Checks the arguments, merges axes, and picks the widest unit that alignment allows.
RollWalk plan_roll_walk(const RollArguments& arguments, Direction direction);

/// `walk` must not be empty.
RollTiling plan_roll_tiling(const RollWalk& walk);

}  // namespace wavecheck::kernels
