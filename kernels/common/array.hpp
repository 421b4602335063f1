#pragma once

#include <hip/hip_runtime_api.h>

namespace wavecheck::kernels {

/// std::array for device code, where nvcc will not call the standard one's members.
template <typename T, int Size>
struct Array {
  T items[Size];  // NOLINT(*-avoid-c-arrays)

  __host__ __device__ T& operator[](int index) { return items[index]; }
  __host__ __device__ const T& operator[](int index) const { return items[index]; }
};

}  // namespace wavecheck::kernels
