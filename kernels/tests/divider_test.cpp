#include "kernels/common/divider.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

namespace wavecheck::kernels {
namespace {

constexpr std::int64_t kLimit = std::int64_t{1} << 31;

/// An inexact multiplier shows first just below the last multiple of the divisor.
void expect_exact(std::int64_t divisor) {
  const Divider divider(divisor);
  const std::int64_t last_multiple = (kLimit - 1) / divisor * divisor;
  for (const std::int64_t dividend : std::vector<std::int64_t>{
           0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, kLimit - 1}) {
    if (dividend < 0 || dividend >= kLimit) continue;
    auto index = static_cast<std::uint32_t>(dividend);
    EXPECT_EQ(divider.peel(index), dividend % divisor) << dividend << " % " << divisor;
    EXPECT_EQ(index, dividend / divisor) << dividend << " / " << divisor;
  }
}

TEST(Divider, IsExactForEverySmallDivisor) {
  for (std::int64_t divisor = 1; divisor <= 70000; ++divisor) expect_exact(divisor);
}

TEST(Divider, IsExactAroundEveryPowerOfTwo) {
  for (std::int64_t power = 2; power <= kLimit; power *= 2) {
    expect_exact(power - 1);
    expect_exact(power);
    if (power < kLimit) expect_exact(power + 1);
  }
}

TEST(Divider, DividesByOneByDefault) {
  std::uint32_t index = kLimit - 1;
  EXPECT_EQ(Divider().peel(index), 0);
  EXPECT_EQ(index, kLimit - 1);
}

}  // namespace
}  // namespace wavecheck::kernels
