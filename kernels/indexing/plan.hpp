// The host's second step: size each stage's grid, and lay out the workspace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/indexing/geometry.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

/// A sort pass takes at most this many key bits, so that each digit has a thread.
inline constexpr std::uint32_t kMaxDigitBits = 8;
inline constexpr std::uint32_t kDigits = 1U << kMaxDigitBits;
static_assert(kDigits == kBlockThreads);

/// Up to here one block does every pass in one launch, which costs less than two launches a pass.
inline constexpr std::uint32_t kMaxOneBlockSort = 2048;

/// To find where its entries go, a block adds up the counts of every group of blocks, and of the
/// blocks before it in its own group. These limits keep that under 64 loads, and spare a scan.
inline constexpr std::uint32_t kSortGroupBlocks = 32;
inline constexpr std::uint32_t kMaxSortBlocks = kSortGroupBlocks * kSortGroupBlocks;
/// With fewer entries, a block would spend longer on those counts than on its entries.
inline constexpr std::uint32_t kMinSortSpan = 1024;

struct SortPlan {
  std::uint32_t entries = 0;
  std::uint32_t passes = 0;
  std::uint32_t digit_bits = 0;
  std::uint32_t span = 0;  ///< Entries a block.
  std::uint32_t blocks = 0;
  std::uint32_t groups = 0;  ///< 0 for a single block.
};

/// The elements in a tile of the packing kernel: 8 a thread, in 8 KiB of shared memory.
inline constexpr std::uint32_t kPackTileSize = 2048;
/// Fewer values than this stay in cache however they are read, so packing would not pay.
inline constexpr std::int64_t kMinPackedValues = std::int64_t{1} << 14;

/// A copy of the values into dense slices. Neither side of a tile is longer than a block.
struct PackPlan {
  Walk positions;
  Strides position_strides{};
  Walk columns;
  Strides column_strides{};
  Divider tile_positions;
  Divider tile_columns;
  Divider column_tiles;
  std::uint32_t tiles = 0;
};

/// Byte offsets from an address that is a multiple of kAlignment.
struct WorkspacePlan {
  static constexpr std::size_t kAlignment = 256;  ///< Whole cache lines, on every device.

  std::size_t status = 0;
  std::size_t group_counts = 0;  ///< [pass][group][digit]
  std::size_t zeroed_bytes = 0;  ///< The two above must start as zeros.
  std::size_t block_counts = 0;  ///< [block][digit]
  Array<std::size_t, 2> entries{};
  Array<std::size_t, kMaxLevels> chunks{};
  Array<std::size_t, kMaxLevels> partials{};  ///< [partial sum][column], in fp32.
  std::size_t packed = 0;
  std::size_t bytes = 0;  ///< With room to align the caller's address.
};

struct Plan {
  Geometry geometry;  ///< With `pack`, its value strides are those of the packed copy.
  std::optional<PackPlan> pack;
  SortPlan sort;
  int levels = 0;  ///< As many as the longest possible run needs.
  WorkspacePlan workspace;
};

/// Throws std::invalid_argument for arguments outside the contract.
Plan plan_index_put(const IndexPutArguments& arguments);

/// Above level 0, only runs of more than 32^level entries have chunks, and no more than one for
/// every 32^level.
constexpr std::uint32_t most_chunks(std::uint32_t entries, int level) {
  return entries >> (level * kChunkBits);
}

/// The columns that one thread sums: 16 bytes of fp32.
inline constexpr int kThreadColumns = 4;

/// A thread keeps to one lane of the slice, a few columns, and takes every `teams`-th chunk.
/// Threads are numbered [band][team][lane within the band].
struct SumGrid {
  /// A lane's columns are adjacent, and move in one access. Otherwise they are `lanes` apart, so
  /// that neighbouring lanes touch neighbouring elements.
  bool whole = false;
  std::uint32_t lanes = 0;
  Divider band_lanes;
  Divider teams;
  std::uint32_t blocks = 0;
};

/// `values` is what level 0 reads: the argument, or its packed copy.
SumGrid plan_sum(const Indices& indices, const Piece& piece, const Tensor& dst, const void* values,
                 int level);

}  // namespace wavecheck::kernels::indexing
