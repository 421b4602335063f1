// Division by a number known before the launch. GPUs have no integer divide instruction.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>

namespace wavecheck::kernels {

constexpr std::int64_t ceil_div(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// The least k with 2^k >= value.
constexpr std::uint32_t ceil_log2(std::int64_t value) {
  std::uint32_t bits = 0;
  while ((std::int64_t{1} << bits) < value) ++bits;
  return bits;
}

/// One multiplication and one shift, exact for dividends below 2^31 and divisors from 1 to 2^31.
///
/// With k = ceil_log2(divisor), the multiplier is 2^(31+k) / divisor rounded up. It fits 32 bits,
/// and the rounding adds under 2^-k <= 1 / divisor to a quotient: too little to reach the next
/// integer.
class Divider {
 public:
  Divider() = default;
  explicit Divider(std::int64_t divisor)
      : divisor_(static_cast<std::uint32_t>(divisor)),
        shift_(kDividendBits + ceil_log2(divisor)),
        multiplier_(static_cast<std::uint32_t>(ceil_div(std::int64_t{1} << shift_, divisor))) {}

  [[nodiscard]] __host__ __device__ std::uint32_t divisor() const { return divisor_; }

  /// Takes the lowest digit off a mixed-radix index: returns the remainder, leaves the quotient.
  __host__ __device__ std::uint32_t peel(std::uint32_t& index) const {
    const auto quotient = static_cast<std::uint32_t>(std::uint64_t{index} * multiplier_ >> shift_);
    const std::uint32_t remainder = index - quotient * divisor_;
    index = quotient;
    return remainder;
  }

 private:
  static constexpr std::uint32_t kDividendBits = 31;

  std::uint32_t divisor_ = 1;
  std::uint32_t shift_ = kDividendBits;
  std::uint32_t multiplier_ = std::uint32_t{1} << kDividendBits;
};

}  // namespace wavecheck::kernels
