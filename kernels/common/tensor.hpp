// How a caller describes memory to the kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace wavecheck::kernels {

inline constexpr int kMaxRank = 8;

/// Sizes and strides, both in elements. A stride may be 0 but not negative, and that of a size-1
/// axis is ignored.
struct Layout {
  int rank = 0;
  std::array<std::int64_t, kMaxRank> sizes{};
  std::array<std::int64_t, kMaxRank> strides{};
};

enum class Scalar : std::uint8_t { f32, f16, bf16, i32, i64 };

/// A view of device memory. `data` need only be aligned to one element.
struct Tensor {
  void* data = nullptr;
  Scalar scalar = Scalar::f32;
  Layout layout;
};

/// Every operator here is linear in its input, so its backward pass has the same arguments: it
/// reads the upstream gradient in place of the input, and writes the input's gradient.
enum class Direction : std::uint8_t { forward, backward };

constexpr std::int64_t bytes_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::f16:
    case Scalar::bf16: return 2;
    case Scalar::f32:
    case Scalar::i32: return 4;
    case Scalar::i64: return 8;
  }
  return 0;
}

inline bool is_empty(const Layout& layout) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    if (layout.sizes[axis] == 0) return true;
  }
  return false;
}

/// The stride to compute with: 0 on a size-1 axis, where the given one may be anything.
inline std::int64_t stride_of(const Layout& layout, int axis) {
  return layout.sizes[axis] == 1 ? 0 : layout.strides[axis];
}

}  // namespace wavecheck::kernels
