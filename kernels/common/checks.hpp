// Argument checks that every family shares. Host code only.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>

#include "kernels/common/tensor.hpp"

namespace wavecheck::kernels {

inline std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  out << '[';
  for (int axis = 0; axis < layout.rank; ++axis) out << (axis > 0 ? "," : "") << layout.sizes[axis];
  return out << ']';
}

/// Throws std::invalid_argument, with messages that start with the operator's name.
class Checks {
 public:
  explicit Checks(const char* op) : op_(op) {}

  template <typename... Parts>
  void require(bool condition, Parts... message) const {
    if (condition) return;
    std::ostringstream text;
    text << op_ << ": ";
    (text << ... << message);
    throw std::invalid_argument(text.str());
  }

  /// Once this passes, neither the view's size nor any offset into it overflows int64, in bytes.
  void require_view(const char* name, const void* data, const Layout& layout,
                    std::int64_t element_bytes) const {
    require(layout.rank >= 0 && layout.rank <= kMaxRank, name, " has rank ", layout.rank,
            ", outside 0 to ", kMaxRank);
    for (int axis = 0; axis < layout.rank; ++axis) {
      require(layout.sizes[axis] >= 0, name, " has a negative size on axis ", axis);
      require(stride_of(layout, axis) >= 0, name, " has a negative stride on axis ", axis);
    }
    if (is_empty(layout)) return;
    require(data != nullptr, name, " is null");

    const std::int64_t most = kMaxBytes / element_bytes;
    std::int64_t elements = 1;
    std::int64_t last = 0;
    for (int axis = 0; axis < layout.rank; ++axis) {
      const std::int64_t size = layout.sizes[axis];
      if (size == 1) continue;
      require(size <= most / elements && layout.strides[axis] <= (most - last) / (size - 1), name,
              " is too large to address");
      elements *= size;
      last += (size - 1) * layout.strides[axis];
    }
  }

  void require_tensor(const char* name, const Tensor& tensor, int rank) const {
    const std::int64_t bytes = bytes_of(tensor.scalar);
    require(bytes > 0, name, " has an unknown dtype");
    require_view(name, tensor.data, tensor.layout, bytes);
    require(tensor.layout.rank == rank, name, " must have rank ", rank, ", not ",
            tensor.layout.rank);
    require(reinterpret_cast<std::uintptr_t>(tensor.data) % bytes == 0, name,
            " is not aligned to its elements");
  }

 private:
  /// Leaves room for size * stride, which reaches up to twice as far as an axis's last element.
  static constexpr std::int64_t kMaxBytes = std::int64_t{1} << 61;

  const char* op_;
};

}  // namespace wavecheck::kernels
