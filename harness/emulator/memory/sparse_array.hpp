#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "harness/emulator/memory/mapping.hpp"

namespace wavecheck::emulator {

/// An array that starts as zeros. A long one has memory only where it is written.
template <typename T>
class SparseArray {
 public:
  explicit SparseArray(std::size_t count) {
    constexpr std::size_t kMaxHeapBytes = std::size_t{1} << 20;
    if (count * sizeof(T) <= kMaxHeapBytes) {
      heap_.resize(count);
      data_ = heap_.data();
      return;
    }
    mapping_ = Mapping(count * sizeof(T));
    if (!mapping_.open(0, mapping_.size())) throw std::bad_alloc();
    data_ = reinterpret_cast<T*>(mapping_.data());
  }

  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  std::vector<T> heap_;
  Mapping mapping_;
  T* data_ = nullptr;
};

}  // namespace wavecheck::emulator
