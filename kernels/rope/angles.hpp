// From a token and a pair to the rotation that the pair undergoes. Device code only.
//
// Each source of rotations is a class that serves one pair, for tokens that never fall, and keeps
// what it can from one token to the next. at() gives the forward rotation.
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

/// The table columns of a pair's two channels, within its section.
struct Columns {
  std::int64_t u;
  std::int64_t v;
  bool second_section;
};

/// `pair` counts through all the sections of a head.
__device__ __forceinline__ Columns columns_of(const Angles& angles, const Pairing& pairing,
                                              std::int64_t pair) {
  const bool second_section = pair >= pairing.section_pairs;
  if (second_section) pair -= pairing.section_pairs;
  if (angles.one_per_pair) return {pair, pair, second_section};
  if (pairing.interleaved) return {2 * pair, 2 * pair + 1, second_section};
  return {pair, pair + pairing.section_pairs, second_section};
}

/// A table's entries for a pair's two channels.
template <typename T>
struct Entries {
  T u;
  T v;
};

template <typename T>
__device__ __forceinline__ Entries<T> read(const Table& table, std::int64_t row,
                                           const Columns& columns) {
  const T* entries = static_cast<const T*>(table.data) + row * table.row_stride;
  return {entries[columns.u * table.column_stride], entries[columns.v * table.column_stride]};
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

/// AngleSource::freqs, packed_freqs and positions. They share a class so as to share one sincosf.
class AnglesSource {
 public:
  __device__ __forceinline__ AnglesSource(const Angles& angles, const Columns& columns)
      : angles_(angles), columns_(columns), frequency_(angles.f0) {
    if (angles.source != AngleSource::positions) return;
    // Repeated squaring needs only multiplications, so every device gets the same bits.
    double power = angles.ratio;
    for (std::int64_t exponent = columns.u; exponent != 0; exponent >>= 1) {
      if ((exponent & 1) != 0) frequency_ *= power;
      power *= power;
    }
  }

  __device__ __forceinline__ Rotation at(std::int64_t token, std::int64_t batch) {
    Entries<float> angles{};
    if (angles_.source == AngleSource::positions) {
      angles.u = curope_angle(token, batch);
    } else if (angles_.source == AngleSource::freqs || has_row(token)) {
      angles = read<float>(angles_.freqs, token - start_, columns_);
    }
    return turn_by(angles.u, angles.v, angles_.one_per_pair);
  }

 private:
  /// position * f0 * ratio^pair, in fp64 and rounded once.
  [[nodiscard]] __device__ __forceinline__ float curope_angle(std::int64_t token,
                                                              std::int64_t batch) const {
    const Table& positions = angles_.positions;
    const std::int64_t offset = token * positions.row_stride +
                                batch * angles_.positions_batch_stride +
                                (columns_.second_section ? positions.column_stride : 0);
    const std::int64_t position = static_cast<const std::int64_t*>(positions.data)[offset];
    return static_cast<float>(static_cast<double>(position) * frequency_);
  }

  /// Moves on to a packed token's sequence, and tells whether the table has a row for the token.
  __device__ __forceinline__ bool has_row(std::int64_t token) {
    if (token >= end_) find_sequence(token);
    return token >= start_ && token < end_ && token - start_ < angles_.freqs_rows;
  }

  /// Finds the last sequence that starts at or before the token, which passes over empty ones.
  __device__ __forceinline__ void find_sequence(std::int64_t token) {
    std::int64_t low = 0;
    std::int64_t high = angles_.sequences;
    while (high - low > 1) {
      const std::int64_t middle = (low + high) >> 1;
      if (angles_.offsets[middle * angles_.offset_stride] <= token) {
        low = middle;
      } else {
        high = middle;
      }
    }
    start_ = angles_.offsets[low * angles_.offset_stride];
    end_ = angles_.offsets[high * angles_.offset_stride];
  }

  const Angles& angles_;
  Columns columns_;
  double frequency_;
  std::int32_t start_ = 0;
  std::int32_t end_ = 0;
};

/// AngleSource::cached and image. `Format` is that of tables that are not fp32.
template <typename Format>
class TablesSource {
 public:
  __device__ __forceinline__ TablesSource(const Angles& angles, const Columns& columns)
      : angles_(angles), columns_(columns) {}

  __device__ __forceinline__ Rotation at(std::int64_t token, std::int64_t /*batch*/) {
    std::int64_t row = token;
    CosSinTables tables = angles_.tables;
    if (angles_.source == AngleSource::image) {
      row = token / angles_.image_width;
      if (columns_.second_section) {
        row = token - row * angles_.image_width;
        tables = angles_.column_tables;
      }
    }
    return angles_.fp32_tables ? look_up<Fp32>(tables, row) : look_up<Format>(tables, row);
  }

 private:
  template <typename Stored>
  [[nodiscard]] __device__ __forceinline__ Rotation look_up(const CosSinTables& tables,
                                                            std::int64_t row) const {
    const auto cos = read<typename Stored::Bits>(tables.cos, row, columns_);
    const auto sin = read<typename Stored::Bits>(tables.sin, row, columns_);
    return {Stored::widen(cos.u), -Stored::widen(sin.u), Stored::widen(sin.v),
            Stored::widen(cos.v)};
  }

  const Angles& angles_;
  Columns columns_;
};

}  // namespace wavecheck::kernels
