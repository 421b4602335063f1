// The host's first step: check the arguments, and reduce them to a list of indices and a slice.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/indexing/index_put.hpp"
#include "kernels/indexing/walk.hpp"

namespace wavecheck::kernels::indexing {

/// A longer slice is handled in pieces, which keeps column numbers in 32 bits and grids within
/// AMD's limit. A piece of this many elements fills any device.
inline constexpr std::int64_t kMaxPieceSize = std::int64_t{1} << 24;

struct IndexedAxis {
  const void* data = nullptr;
  bool is_int64 = false;
  Strides strides{};  ///< Of the index tensor, over Indices::walk.

  int axis = 0;
  std::int64_t extent = 0;
  std::int64_t dst_stride = 0;
  std::uint32_t key_shift = 0;
  std::uint64_t key_mask = 0;
};

/// The broadcast indices. A position counts them in row-major order.
struct Indices {
  Walk walk;  ///< Its size is 0 if there are none.
  Strides value_strides{};
  int axis_count = 0;
  /// By rising stride in dst, so that rising keys follow its memory.
  Array<IndexedAxis, kMaxRank> axes{};
  std::uint32_t key_bits = 0;
};

/// A box within the slice. Its elements, the columns, are numbered by rising offset in dst.
struct Piece {
  Walk walk;
  std::int64_t dst_start = 0;
  std::int64_t value_start = 0;
  Strides dst_strides{};
  Strides value_strides{};
};

struct Geometry {
  Indices indices;
  std::vector<Piece> pieces;  ///< None if there is nothing to add.
};

/// Throws std::invalid_argument for arguments outside the contract.
Geometry plan_geometry(const IndexPutArguments& arguments);

}  // namespace wavecheck::kernels::indexing
