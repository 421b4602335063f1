// From an element's number to its offset in several tensors at once.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "kernels/common/array.hpp"
#include "kernels/common/divider.hpp"
#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels::indexing {

using Strides = Array<std::int64_t, kMaxRank>;

/// A box of under 2^31 elements, innermost axis first. Strides that go with it are in that order.
struct Walk {
  int rank = 1;
  Array<Divider, kMaxRank> extents{};
  std::uint32_t size = 1;

  [[nodiscard]] __host__ __device__ std::int64_t offset(std::uint32_t element,
                                                        const Strides& strides) const {
    std::int64_t sum = 0;
    for (int axis = 0; axis < rank - 1; ++axis) sum += extents[axis].peel(element) * strides[axis];
    return sum + element * strides[rank - 1];
  }
};

}  // namespace wavecheck::kernels::indexing
