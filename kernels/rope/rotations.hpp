// Works out a tile's rotations, once each, for its threads to share. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/bits.hpp"
#include "kernels/rope/angles.hpp"
#include "kernels/rope/plan.hpp"

namespace wavecheck::kernels {

/// Where a tile starts, and how many of its pairs rotate.
struct RotationWindow {
  std::int64_t token;
  std::int64_t batch;
  std::int64_t pair;
  std::uint32_t pairs;
};

/// One thread's rotations for one pair. A row is token << batch_bits | batch, within the tile.
struct RotationColumn {
  std::uint32_t first_row;
  std::uint32_t end_row;
  Rotation* entries;
  std::uint32_t pitch;
};

template <typename Source>
__device__ __forceinline__ void fill_column(Source source, const RotationTile& tile,
                                            const RotationWindow& window,
                                            const RotationColumn& column) {
  // Unrolled, this takes so many registers that fewer blocks fit on a compute unit.
#pragma unroll 1
  for (std::uint32_t row = column.first_row; row < column.end_row; row += tile.row_lanes) {
    const std::int64_t batch = window.batch + low_bits(row, tile.batch_bits);
    if (batch >= tile.batches) continue;
    const Rotation forward = source.at(window.token + (row >> tile.batch_bits), batch);
    column.entries[row * column.pitch] = {forward.uu, tile.transpose ? forward.vu : forward.uv,
                                          tile.transpose ? forward.uv : forward.vu, forward.vv};
  }
}

/// Puts the rotation for a row and a pair of the tile at entries_of(pair)[row * pitch].
template <typename Format, typename EntriesOf>
__device__ __forceinline__ void fill_rotations(const RotationTile& tile, const Angles& angles,
                                               const RotationWindow& window, std::uint32_t pitch,
                                               const EntriesOf& entries_of) {
  std::uint32_t outer = threadIdx.x;
  const std::uint32_t inner = tile.inner_lanes.peel(outer);
  const std::uint32_t first_row = tile.rows_first ? inner : outer;
  const std::uint32_t pair = tile.rows_first ? outer : inner;
  const std::uint32_t end_row = at_most(tile.tokens - window.token, 1U << tile.token_bits)
                                << tile.batch_bits;
  if (first_row >= at_most(end_row, tile.row_lanes) || pair >= window.pairs) return;

  const Columns columns = columns_of(angles, tile.pairing, window.pair + pair);
  const RotationColumn column{first_row, end_row, entries_of(pair), pitch};
  if (angles.source == AngleSource::cached || angles.source == AngleSource::image) {
    fill_column(TablesSource<Format>(angles, columns), tile, window, column);
  } else {
    fill_column(AnglesSource(angles, columns), tile, window, column);
  }
}

template <typename Format>
struct Turned {
  typename Format::Bits u;
  typename Format::Bits v;
};

/// The only arithmetic on channels, so every path gives the same bits. The explicit fmaf leaves the
/// compiler no choice of which product to fuse.
template <typename Format>
__device__ __forceinline__ Turned<Format> turn(const Rotation& rotation,
                                               typename Format::Bits u_bits,
                                               typename Format::Bits v_bits) {
  const float u = Format::widen(u_bits);
  const float v = Format::widen(v_bits);
  return {Format::narrow(fmaf(rotation.uu, u, rotation.uv * v)),
          Format::narrow(fmaf(rotation.vv, v, rotation.vu * u))};
}

}  // namespace wavecheck::kernels
