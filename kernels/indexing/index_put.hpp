// index_put_accumulate: dst[indices] += values, with repeated indices adding up. On a tensor of
// zeros, it is the gradient of x[indices].
#pragma once

#include <hip/hip_runtime_api.h>

#include <array>
#include <cstddef>
#include <optional>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

/// A row is one choice of coordinates on the indexed axes. Its slice is the rest of `dst`.
struct IndexPutArguments {
  /// Updated in place. Rank 1 to 8; fp32, fp16 or bf16; any strides that keep its elements apart
  /// from each other and from the other tensors.
  Tensor dst;

  /// indices[a] indexes axis a of `dst`, and at least one is given. Each is int32 or int64, with
  /// any strides. They broadcast to one shape, of under 2^31 elements. On an axis of extent n an
  /// index lies in [-n, n), and a negative one counts from the end.
  std::array<std::optional<Tensor>, kMaxRank> indices;

  /// Has the dtype of `dst` and any strides, and broadcasts to the shape of dst[indices]. There the
  /// indices' shape replaces the indexed axes if they are adjacent, and otherwise comes first.
  Tensor values;

  /// Skips the wait for the range check. A bad index still leaves `dst` as it was, but silently.
  bool trust_indices = false;
};

/// Device memory at any address, with any contents. It must live until the stream's work is done.
struct IndexPutWorkspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

/// Depends on shapes, strides and dtypes, and on no address or index. It is 0 if there are no
/// indices. Throws std::invalid_argument for arguments outside the contract above.
[[nodiscard]] std::size_t index_put_workspace_bytes(const IndexPutArguments& arguments);

/// Sums the values sent to each row in fp32, adds the row's old value, and rounds to its dtype
/// once. A row's bits depend only on its old value and on the values sent to it, in the row-major
/// order of the indices. Rows that no index names are neither read nor written.
///
/// Launches on `stream`, waits for it once unless `trust_indices` is set, and returns the first
/// status that is not a success. Throws std::invalid_argument for arguments outside the contract.
/// Throws std::out_of_range, with nothing written, for the first index that is out of range, even
/// if the slice is empty.
[[nodiscard]] hipError_t index_put_accumulate(const IndexPutArguments& arguments,
                                              IndexPutWorkspace workspace, hipStream_t stream);

}  // namespace wavecheck::kernels
