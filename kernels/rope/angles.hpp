// From a token and a pair to the rotation that the pair undergoes. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/formats.hpp"
#include "kernels/rope/job.hpp"

namespace wavecheck::kernels {

/// The matrix in (u', v') = (uu * u + uv * v, vu * u + vv * v).
struct alignas(16) Rotation {
  float uu;
  float uv;
  float vu;
  float vv;
};

/// The table columns of a pair's two channels.
struct Columns {
  std::int64_t u;
  std::int64_t v;
};

template <typename T>
__device__ __forceinline__ T read(const Table& table, std::int64_t row, std::int64_t column) {
  return static_cast<const T*>(table.data)[row * table.row_stride + column * table.column_stride];
}

template <typename Format>
__device__ __forceinline__ Rotation look_up(const CosSinTables& tables, std::int64_t row,
                                            Columns columns) {
  using Bits = typename Format::Bits;
  return {Format::widen(read<Bits>(tables.cos, row, columns.u)),
          -Format::widen(read<Bits>(tables.sin, row, columns.u)),
          Format::widen(read<Bits>(tables.sin, row, columns.v)),
          Format::widen(read<Bits>(tables.cos, row, columns.v))};
}

/// sincosf reduces any argument accurately. The fast intrinsics have no bound beyond pi.
__device__ __forceinline__ Rotation turn_by(float u_angle, float v_angle, bool one_angle) {
  float sine = 0;
  float cosine = 0;
  sincosf(u_angle, &sine, &cosine);
  Rotation rotation{cosine, -sine, sine, cosine};
  if (!one_angle) {
    sincosf(v_angle, &sine, &cosine);
    rotation.vu = sine;
    rotation.vv = cosine;
  }
  return rotation;
}

/// A packed token's position in its sequence, or a negative number if it has no row in the table.
__device__ __forceinline__ std::int64_t packed_position(const Angles& angles, std::int64_t token) {
  // Finds the last sequence that starts at or before the token, which passes over empty ones.
  std::int64_t low = 0;
  std::int64_t high = angles.sequences;
  while (high - low > 1) {
    const std::int64_t middle = (low + high) >> 1;
    if (angles.offsets[middle * angles.offset_stride] <= token) {
      low = middle;
    } else {
      high = middle;
    }
  }
  const std::int64_t position = token - angles.offsets[low * angles.offset_stride];
  const std::int64_t end = angles.offsets[high * angles.offset_stride];
  return token < end && position < angles.freqs_rows ? position : -1;
}

/// position * f0 * ratio^pair, in fp64 and rounded once. Repeated squaring needs only
/// multiplications, so every device gets the same bits.
__device__ __forceinline__ float curope_angle(const Angles& angles, std::int64_t position,
                                              std::int64_t pair) {
  double frequency = angles.f0;
  double power = angles.ratio;
  for (std::int64_t exponent = pair; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) frequency *= power;
    power *= power;
  }
  return static_cast<float>(static_cast<double>(position) * frequency);
}

/// Which pair of which token. `pair` counts through all the sections of a head.
struct PairIndex {
  std::int64_t token;
  std::int64_t batch;
  std::int64_t pair;
};

/// The forward rotation. `Format` is that of tables that are not fp32.
template <typename Format>
__device__ __forceinline__ Rotation rotation_of(const Angles& angles, const Pairing& pairing,
                                                const PairIndex& at) {
  const bool second_section = at.pair >= pairing.section_pairs;
  const std::int64_t pair = at.pair - (second_section ? pairing.section_pairs : 0);
  Columns columns{pair, pair};
  if (!angles.one_per_pair) {
    columns = pairing.interleaved ? Columns{2 * pair, 2 * pair + 1}
                                  : Columns{pair, pair + pairing.section_pairs};
  }

  std::int64_t row = at.token;
  if (angles.source == AngleSource::cached || angles.source == AngleSource::image) {
    CosSinTables tables = angles.tables;
    if (angles.source == AngleSource::image) {
      row = at.token / angles.image_width;
      if (second_section) {
        row = at.token - row * angles.image_width;
        tables = angles.column_tables;
      }
    }
    return angles.fp32_tables ? look_up<Fp32>(tables, row, columns)
                              : look_up<Format>(tables, row, columns);
  }

  float u_angle = 0;
  float v_angle = 0;
  if (angles.source == AngleSource::positions) {
    Table positions = angles.positions;
    positions.data =
        static_cast<const std::int64_t*>(positions.data) + at.batch * angles.positions_batch_stride;
    u_angle =
        curope_angle(angles, read<std::int64_t>(positions, row, second_section ? 1 : 0), pair);
  } else {
    if (angles.source == AngleSource::packed_freqs) row = packed_position(angles, at.token);
    if (row >= 0) {
      u_angle = read<float>(angles.freqs, row, columns.u);
      v_angle = read<float>(angles.freqs, row, columns.v);
    }
  }
  return turn_by(u_angle, v_angle, angles.one_per_pair);
}

}  // namespace wavecheck::kernels
