// How a pass is cut into blocks.
//
// A block holds some rows of one sequence and head in shared memory, and sweeps over the columns
// that they see, a tile at a time. Rows are queries and columns are keys, except in the pass for dk
// and dv, where it is the other way round. Each 64 threads of a block work on one band of 16 rows.
// Bands and tiles count from the sequence's start, and a band's arithmetic ignores the other bands,
// so the size of a block cannot change a result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/attention/attention.hpp"
#include "kernels/attention/job.hpp"
#include "kernels/common/divider.hpp"
#include "kernels/common/grid.hpp"

namespace wavecheck::kernels::attention {

/// Whole waves at either wave size, so a wave never straddles two bands.
inline constexpr int kBandThreadBits = 6;
inline constexpr int kBandThreads = 1 << kBandThreadBits;

/// Small, so that a short sequence costs little.
inline constexpr int kBandRowBits = 4;
inline constexpr int kBandRows = 1 << kBandRowBits;
inline constexpr int kTileColumns = 32;

/// Shared memory is read 16 bytes at a time, so a row there is padded with zeros to this multiple.
inline constexpr int kChannelStep = kWidestAccess / sizeof(float);

/// The floats from one row of shared memory to the next. An odd number of steps spreads
/// neighbouring rows over all the banks.
constexpr int pitch_of(int channels) {
  return static_cast<int>(ceil_div(channels, kChannelStep) | 1) * kChannelStep;
}

/// A band's weights lie in shared memory column by column.
inline constexpr int kWeightPitch = pitch_of(kBandRows);
inline constexpr int kWeightFloats = kTileColumns * kWeightPitch;

/// The head sizes that one instance of a kernel serves. A tile passes through shared memory in
/// chunks of channels. Capacity costs registers, but no time: loops stop at the real head size.
template <int ChunkChannels, int Chunks>
struct Capacity {
  static constexpr int kChunkChannels = ChunkChannels;
  static constexpr int kChunks = Chunks;
  static constexpr int kChannels = ChunkChannels * Chunks;
  static constexpr int kTilePitch = pitch_of(ChunkChannels);
};

/// Returns visit(capacity), for the least capacity that holds a head.
template <typename Visit>
auto with_capacity(int head_size, const Visit& visit) {
  using Small = Capacity<16, 1>;
  using Medium = Capacity<64, 1>;
  using Large = Capacity<64, 4>;
  static_assert(Large::kChannels == kMaxHeadSize);
  if (head_size <= Small::kChannels) return visit(Small{});
  if (head_size <= Medium::kChannels) return visit(Medium{});
  return visit(Large{});
}

/// Shared memory holds a chunk of a tile, then each band's weights, then the rows.
struct Plan {
  int band_bits = 0;  ///< A block has 2^band_bits bands.
  int row_pitch = 0;
  std::size_t shared_bytes = 0;
  Divider heads;  ///< A block's number is place * heads + head. See `locate`.
  std::uint32_t blocks = 0;

  [[nodiscard]] __host__ __device__ int threads() const { return kBandThreads << band_bits; }
  [[nodiscard]] __host__ __device__ int rows() const { return kBandRows << band_bits; }
};

/// Only the grid, for blocks of 2^band_bits bands. The matrix kernels need no more.
Plan plan_blocks(const Job& job, const Side& rows, int band_bits);

/// A block holds its rows of `held_tensors` tensors.
Plan plan_pass(const Job& job, const Side& rows, int held_tensors);

}  // namespace wavecheck::kernels::attention
