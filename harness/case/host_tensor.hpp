// A tensor's values on the host, dense and in row-major order, whatever its layout on the device.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "harness/case/dtype.hpp"
#include "harness/case/layout.hpp"

namespace wavecheck {

struct HostTensor {
  DType dtype = DType::f32;
  Integers shape;
  std::vector<std::byte> bytes;

  HostTensor() = default;
  /// Filled with zeros.
  HostTensor(DType dtype, Integers shape);
  /// `values`, rounded to `dtype`.
  HostTensor(DType dtype, Integers shape, std::span<const double> values);

  bool operator==(const HostTensor&) const = default;

  [[nodiscard]] std::size_t count() const { return bytes.size() / size_of(dtype); }
  [[nodiscard]] std::span<const std::byte> element(std::size_t index) const {
    return std::span(bytes).subspan(index * size_of(dtype), size_of(dtype));
  }
  [[nodiscard]] std::vector<double> widened() const;
  /// The elements at these row-major indices, in the given shape.
  [[nodiscard]] HostTensor gathered(const Integers& indices, Integers new_shape) const;
  /// The element in as few digits as tell it from its neighbours in the dtype.
  [[nodiscard]] std::string element_text(std::size_t index) const;
};

/// By name.
using HostTensors = std::map<std::string, HostTensor, std::less<>>;

/// `value` with the digits that `dtype` resolves.
std::string number_text(double value, DType dtype);

}  // namespace wavecheck
