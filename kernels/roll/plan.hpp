// The host's share of a roll: reduce it to as few axes as possible, then cut those into tiles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/common/array.hpp"
#include "kernels/common/bits.hpp"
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

/// Loads that a thread has in flight: 32 bytes hide memory latency, and 16 loads bound registers.
inline constexpr int kMaxRollUnitsPerThread = 16;
constexpr int roll_units_per_thread(int unit_bytes) {
  return std::min(kMaxRollUnitsPerThread, 32 / unit_bytes);
}

/// These bound a transposed tile's tables of offsets to 10 KiB of shared memory.
inline constexpr std::uint32_t kMaxTransposeRowBits = 7;
inline constexpr std::uint32_t kMaxTransposeColumnBits = 10;

/// A row in shared memory is padded against bank conflicts, by at most one unit for this many.
inline constexpr std::uint32_t kColumnsPerPad = 4;

struct Cell {
  std::uint32_t row;
  std::uint32_t column;
};

/// From a thread's first unit to another of its units.
struct TransposeStep {
  Cell cell{};
  std::uint32_t place = 0;  ///< In shared memory.
};

/// A walk as a matrix. Its columns count through the output's innermost axes, and its rows through
/// the others in the input's order. A tile is 2^row_bits by 2^column_bits.
struct RollTranspose {
  int column_rank = 0;
  int rank = 0;
  Array<ShortRollAxis, kMaxRollAxes> axes{};  ///< The columns' axes, then the rows'.
  Array<std::int64_t, kMaxRollAxes> out_strides{};
  std::uint32_t rows = 1;
  std::uint32_t columns = 1;

  std::uint32_t row_bits = 0;
  std::uint32_t column_bits = 0;
  std::uint32_t lead_bits = 0;  ///< About 2^lead_bits rows lie closer than two columns do.
  std::uint32_t pitch = 0;      ///< Of a row in shared memory.
  Array<TransposeStep, kMaxRollUnitsPerThread> reads{};
  Array<TransposeStep, kMaxRollUnitsPerThread> writes{};

  Divider column_tiles;
  std::uint32_t tiles = 0;
  std::int64_t size = 0;
  std::int64_t out_start = 0;
};

/// A tile's units are numbered through 2^lead_bits rows, then the columns, then the other rows.
/// Numbers with no bit in common add as their cells do, so the host can work out the steps.
__host__ __device__ inline Cell cell_of(const RollTranspose& plan, std::uint32_t lead_bits,
                                        std::uint32_t number) {
  const std::uint32_t lead = peel_bits(number, lead_bits);
  const std::uint32_t column = peel_bits(number, plan.column_bits);
  return {number << lead_bits | lead, column};
}

/// Checks the arguments, merges axes, and picks the widest unit that alignment allows.
RollWalk plan_roll_walk(const RollArguments& arguments, Direction direction);

/// `walk` must not be empty.
RollTiling plan_roll_tiling(const RollWalk& walk);

/// Whether every input offset of the walk fits 32 bits.
bool has_short_offsets(const RollWalk& walk);

/// Nothing if a gather reads the input about as well, or if the matrix has a side of 2^31 or more.
std::optional<RollTranspose> plan_roll_transpose(const RollWalk& walk);

}  // namespace wavecheck::kernels
