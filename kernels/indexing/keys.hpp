// The first stage: check every index, and make an entry of it. Device code only.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/indexing/geometry.hpp"
#include "kernels/indexing/records.hpp"

namespace wavecheck::kernels::indexing {

/// One thread a position. Null `entries` asks for the check alone.
static __global__ __launch_bounds__(kBlockThreads) void make_entries(const Indices indices,
                                                                     Entry* __restrict__ entries,
                                                                     Status* __restrict__ status) {
  const std::uint32_t position = blockIdx.x * kBlockThreads + threadIdx.x;
  if (position >= indices.walk.size) return;
  std::uint64_t key = 0;
  for (int k = 0; k < indices.axis_count; ++k) {
    const IndexedAxis& axis = indices.axes[k];
    const std::int64_t offset = indices.walk.offset(position, axis.strides);
    const std::int64_t index = axis.is_int64 ? static_cast<const std::int64_t*>(axis.data)[offset]
                                             : static_cast<const std::int32_t*>(axis.data)[offset];
    const std::int64_t coordinate = index < 0 ? index + axis.extent : index;
    if (coordinate < 0 || coordinate >= axis.extent) {
      atomicMax(&status->bad_position, ~position);
    } else {
      key |= static_cast<std::uint64_t>(coordinate) << axis.key_shift;
    }
  }
  if (entries != nullptr) {
    entries[position] = {key, indices.walk.offset(position, indices.value_strides)};
  }
}

/// The offset in dst of the row that `key` names.
__device__ __forceinline__ std::int64_t row_offset(const Indices& indices, std::uint64_t key) {
  std::int64_t offset = 0;
  for (int k = 0; k < indices.axis_count; ++k) {
    const IndexedAxis& axis = indices.axes[k];
    offset += static_cast<std::int64_t>(key >> axis.key_shift & axis.key_mask) * axis.dst_stride;
  }
  return offset;
}

}  // namespace wavecheck::kernels::indexing
