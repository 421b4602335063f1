// Device memory and small builders for the kernel tests.
#pragma once

#include <gmock/gmock.h>
#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

inline void require_success(hipError_t status) {
  if (status != hipSuccess) throw std::runtime_error(hipGetErrorString(status));
}

template <typename T>
class DeviceVector {
 public:
  explicit DeviceVector(const std::vector<T>& values) : size_(values.size()) {
    void* memory = nullptr;
    require_success(hipMalloc(&memory, size_ * sizeof(T)));
    memory_.reset(static_cast<T*>(memory));
    require_success(hipMemcpy(data(), values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
  }

  [[nodiscard]] T* data() const { return memory_.get(); }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size_);
    require_success(hipMemcpy(values.data(), data(), size_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  struct Free {
    void operator()(T* memory) const { static_cast<void>(hipFree(memory)); }
  };

  std::size_t size_;
  std::unique_ptr<T, Free> memory_;
};

inline Layout dense(const std::vector<std::int64_t>& sizes) {
  Layout layout;
  layout.rank = static_cast<int>(sizes.size());
  std::int64_t stride = 1;
  for (int axis = layout.rank - 1; axis >= 0; --axis) {
    layout.sizes[axis] = sizes[axis];
    layout.strides[axis] = stride;
    stride *= sizes[axis];
  }
  return layout;
}

/// Dense, with the axes in memory in `order`, outermost first.
inline Layout permuted(const std::vector<std::int64_t>& sizes, std::span<const int> order) {
  Layout layout = dense(sizes);
  std::int64_t stride = 1;
  for (int position = layout.rank - 1; position >= 0; --position) {
    layout.strides[order[position]] = stride;
    stride *= sizes[order[position]];
  }
  return layout;
}

/// Matches a function that throws std::invalid_argument with `words` in the message.
inline auto is_rejected_with(const std::string& words) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words));
}

}  // namespace wavecheck::kernels
