// Device arrays and launches for the tests. It needs only HIP, so it serves a real GPU too.
#pragma once

#include <gtest/gtest.h>
#include <hip/hip_runtime.h>

#include <array>
#include <cstddef>
#include <numeric>
#include <type_traits>
#include <vector>

namespace wavecheck::emulator::tests {

template <typename T>
class DeviceArray {
 public:
  /// Not initialised.
  explicit DeviceArray(std::size_t count) : count_(count) {
    EXPECT_EQ(hipMalloc(reinterpret_cast<void**>(&data_), count * sizeof(T)), hipSuccess);
  }
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    EXPECT_EQ(hipMemcpy(static_cast<void*>(data_), static_cast<const void*>(values.data()),
                        count_ * sizeof(T), hipMemcpyHostToDevice),
              hipSuccess);
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { static_cast<void>(hipFree(static_cast<void*>(data_))); }

  [[nodiscard]] T* data() const { return data_; }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(count_);
    EXPECT_EQ(hipMemcpy(values.data(), data_, count_ * sizeof(T), hipMemcpyDeviceToHost),
              hipSuccess);
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t count_;
};

using Ints = std::vector<int>;
using Floats = std::vector<float>;

template <typename T = int>
std::vector<T> iota(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

/// What stands between the chevrons.
struct Shape {
  dim3 grid = {1, 1, 1};
  dim3 block = {1, 1, 1};
  std::size_t shared_bytes = 0;
  hipStream_t stream = nullptr;
};

template <typename... Parameters>
hipError_t try_launch(void (*kernel)(Parameters...), const Shape& shape,
                      std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters) + 1> pointers = {static_cast<void*>(&arguments)...};
  return hipLaunchKernel(reinterpret_cast<const void*>(kernel), shape.grid, shape.block,
                         pointers.data(), shape.shared_bytes, shape.stream);
}

template <typename... Parameters>
void launch(void (*kernel)(Parameters...), const Shape& shape,
            std::type_identity_t<Parameters>... arguments) {
  EXPECT_EQ(try_launch(kernel, shape, arguments...), hipSuccess);
}

inline int wave_size() {
  int size = 0;
  EXPECT_EQ(hipDeviceGetAttribute(&size, hipDeviceAttributeWarpSize, 0), hipSuccess);
  return size;
}

}  // namespace wavecheck::emulator::tests
