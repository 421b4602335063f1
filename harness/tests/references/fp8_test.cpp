#include <gtest/gtest.h>

#include <cmath>

#include "harness/case/numeric.hpp"
#include "harness/check/expected.hpp"
#include "references/conversions.hpp"

namespace wavecheck::references {
namespace {

constexpr std::array kFp8Types{DType::e4m3fn, DType::e4m3fnuz, DType::e5m2, DType::e5m2fnuz};

std::vector<double> by_pytorch(const HostTensor& tensor) {
  return host_copy(torch_copy(tensor).to(at::kDouble)).widened();
}

TEST(Fp8, EveryCodeHasPyTorchsValue) {
  for (const DType dtype : kFp8Types) {
    HostTensor codes(dtype, {256});
    for (std::size_t code = 0; code < codes.count(); ++code)
      codes.bytes[code] = static_cast<std::byte>(code);
    const std::vector<double> ours = codes.widened();
    const std::vector<double> theirs = by_pytorch(codes);
    double largest = 0;
    for (std::size_t code = 0; code < ours.size(); ++code) {
      EXPECT_EQ(std::isnan(ours[code]), std::isnan(theirs[code])) << name_of(dtype) << code;
      if (std::isnan(ours[code])) continue;
      EXPECT_EQ(ours[code], theirs[code]) << name_of(dtype) << code;
      if (std::isfinite(ours[code])) largest = std::max(largest, ours[code]);
    }
    EXPECT_EQ(largest_finite(dtype), largest);
  }
}

TEST(Fp8, RoundsAsPyTorchDoes) {
  for (const DType dtype : kFp8Types) {
    std::vector<double> values{0.0, -0.0, NAN};
    for (int exponent = -26; exponent < 12; ++exponent) {
      for (int step = -127; step <= 127; ++step) {
        if (const double value = std::ldexp(step, exponent);
            std::abs(value) <= largest_finite(dtype))
          values.push_back(value);
      }
    }
    const HostTensor wide(DType::f32, {std::ssize(values)}, values);
    EXPECT_EQ(HostTensor(dtype, wide.shape, values),
              host_copy(torch_copy(wide).to(scalar_type(dtype))))
        << name_of(dtype);
  }
}

TEST(Fp8, AResultIsHeldToTheCodesWithinItsError) {
  const std::vector<double> values{1.05, 1.0625, 448, 500};
  const Expected expected = expected_from(
      {{4}, values, values, {1, 1, 1, 1}, {0.001, 0.001, 30, 1}}, DType::f32, DType::e4m3fn);
  EXPECT_EQ(expected.value, (std::vector<double>{1, 1.0625, 432, 500}));
  EXPECT_EQ(expected.tolerance, (std::vector<double>{0, 0.0625, 16, INFINITY}));
}

}  // namespace
}  // namespace wavecheck::references
