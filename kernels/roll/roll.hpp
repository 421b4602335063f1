// roll: moves elements along axes, wrapping at the ends.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <vector>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

struct RollArguments {
  const void* in = nullptr;
  Layout layout;                   ///< Of `in`: rank 0 to 8, any strides.
  std::int64_t element_bytes = 0;  ///< Any positive size. Elements are copied, never interpreted.
  void* out = nullptr;             ///< Dense, with the same sizes. It must not overlap `in`.

  /// Along axis dims[k] of extent n, out[i] = in[(i - shifts[k]) mod n]. A negative axis counts
  /// from the end, and a repeated one adds its shifts. With no axes and one shift, the tensor is
  /// rolled as if flattened in row-major order.
  std::vector<std::int64_t> shifts;
  std::vector<std::int64_t> dims;
};

/// Rolls all the axes in one pass. The backward direction rolls the other way.
///
/// Launches on `stream`, does not wait, and returns the launch's status; an empty tensor launches
/// nothing. Throws std::invalid_argument for arguments outside the contract above.
[[nodiscard]] hipError_t roll(const RollArguments& arguments, Direction direction,
                              hipStream_t stream);

}  // namespace wavecheck::kernels
