#include "harness/case/host_tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "harness/case/numeric.hpp"

namespace wavecheck {

HostTensor::HostTensor(DType dtype, Integers shape)
    : dtype(dtype), shape(std::move(shape)), bytes(element_count(this->shape) * size_of(dtype)) {}

HostTensor::HostTensor(DType dtype, Integers shape, std::span<const double> values)
    : HostTensor(dtype, std::move(shape)) {
  narrow(values.first(count()), dtype, bytes.data());
}

std::vector<double> HostTensor::widened() const {
  std::vector<double> values(count());
  widen(bytes.data(), dtype, values);
  return values;
}

HostTensor HostTensor::gathered(const Integers& indices, Integers new_shape) const {
  HostTensor result(dtype, std::move(new_shape));
  const auto copy = [&, from = bytes.data(), to = result.bytes.data()](auto size) {
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::memcpy(to + i * size, from + indices[i] * size, size);
  };
  switch (size_of(dtype)) {  // A copy of a known size is one instruction.
    case 2: copy(std::integral_constant<std::size_t, 2>{}); break;
    case 4: copy(std::integral_constant<std::size_t, 4>{}); break;
    default: copy(size_of(dtype));
  }
  return result;
}

std::string HostTensor::element_text(std::size_t index) const {
  const std::byte* data = element(index).data();
  if (dtype == DType::i64 || dtype == DType::u64) {
    std::uint64_t whole = 0;
    std::memcpy(&whole, data, sizeof whole);
    return dtype == DType::u64 ? std::to_string(whole)
                               : std::to_string(static_cast<std::int64_t>(whole));
  }
  std::array<double, 2> parts{};
  if (dtype == DType::c128) {
    widen(data, DType::f64, parts);
    return fmt::format("{}{:+}i", parts[0], parts[1]);
  }
  widen(data, dtype, std::span(parts).first(1));
  return number_text(parts[0], dtype);
}

std::string number_text(double value, DType dtype) {
  if (!is_floating(dtype) || dtype == DType::f64) return fmt::format("{}", value);
  const int digits = 1 + static_cast<int>(std::ceil(info_of(dtype).precision * std::log10(2.0)));
  return fmt::format("{:.{}g}", value, digits);
}

}  // namespace wavecheck
