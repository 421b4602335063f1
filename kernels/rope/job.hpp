// The one form that all five RoPE operators reduce to. They differ only in their Angles.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

/// A strided matrix: a row for each position, and a column for each channel or pair.
struct Table {
  const void* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

struct CosSinTables {
  Table cos;
  Table sin;
};

enum class AngleSource : std::uint8_t { freqs, packed_freqs, cached, image, positions };

/// Where a token's angles come from. Each source reads only its own group of members.
struct Angles {
  AngleSource source = AngleSource::freqs;
  bool one_per_pair = false;

  // freqs and packed_freqs
  Table freqs;
  std::int64_t freqs_rows = 0;

  // packed_freqs
  const std::int32_t* offsets = nullptr;
  std::int64_t offset_stride = 0;
  std::int64_t sequences = 0;

  // cached and image
  bool fp32_tables = false;
  CosSinTables tables;

  // image
  CosSinTables column_tables;
  std::int64_t image_width = 0;

  // positions: pair i turns by position * f0 * ratio^i
  Table positions;
  std::int64_t positions_batch_stride = 0;
  double f0 = 0;
  double ratio = 0;
};

/// The rotating channels of a head form one or two adjacent sections, each paired within itself.
struct Pairing {
  std::int64_t first_channel = 0;
  std::int64_t section_pairs = 0;
  std::int64_t pairs = 0;    ///< In all sections.
  bool interleaved = false;  ///< A pair is two neighbours, not one from each half of a section.
};

/// Checked arguments. The last two axes of `in` and `out` are heads and channels.
struct RopeJob {
  Tensor in;
  Tensor out;
  int token_axis = 0;  ///< 0 or 1. At rank 4, the other of the two is the batch axis.
  Pairing pairing;
  Angles angles;
  Direction direction = Direction::forward;
};

[[nodiscard]] hipError_t launch_rope(const RopeJob& job, hipStream_t stream);

}  // namespace wavecheck::kernels
