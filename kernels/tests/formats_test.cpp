// The 16-bit conversions, as the kernels run them: rope_cached maps the pair (x, 0) to x * cos.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "kernels/rope/rope.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

constexpr std::uint16_t kSign = 0x8000;

struct Format {
  Scalar scalar;
  int fraction_bits;
  int bias;

  [[nodiscard]] std::uint16_t one() const { return bias << fraction_bits; }
  [[nodiscard]] std::uint16_t infinity() const { return (2 * bias + 1) << fraction_bits; }

  /// For positive values. Infinity counts as the next power of two, as it does in rounding.
  [[nodiscard]] double value_of(std::uint16_t bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    return exponent == 0
               ? std::ldexp(fraction, 1 - bias - fraction_bits)
               : std::ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
  }
};

/// The parameter is the number of pairs in a head: 1 for the scalar path, 8 for the 16-byte one.
class Formats : public testing::TestWithParam<std::int64_t> {
 protected:
  static constexpr Format kFp16{Scalar::f16, 10, 15};
  static constexpr Format kBf16{Scalar::bf16, 7, 127};

  /// narrow(widen(x[i]) * factors[i]) for each i.
  static std::vector<std::uint16_t> scale(const Format& format, const std::vector<std::uint16_t>& x,
                                          std::vector<float> factors) {
    const std::int64_t pairs = GetParam();
    const std::int64_t tokens = (std::ssize(x) + pairs - 1) / pairs;
    factors.resize(tokens * pairs);
    std::vector<std::uint16_t> channels(2 * factors.size());
    for (std::size_t i = 0; i < x.size(); ++i) channels[2 * i] = x[i];

    const DeviceVector data(channels);
    const DeviceVector cos(factors);
    const DeviceVector sin(std::vector<float>(factors.size()));
    const Tensor t{data.data(), format.scalar, dense({tokens, 1, 1, 2 * pairs})};
    const Layout table = dense({tokens, 1, 1, pairs});
    require_success(
        rope_cached(t, {{cos.data(), Scalar::f32, table}, {sin.data(), Scalar::f32, table}}, t,
                    {.style = RopeStyle::gptj, .reuse_freqs = true}, Direction::forward, nullptr));

    channels = data.download();
    std::vector<std::uint16_t> results(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) results[i] = channels[2 * i];
    return results;
  }

  static std::vector<std::uint16_t> narrow(const Format& format, const std::vector<float>& values) {
    return scale(format, std::vector(values.size(), format.one()), values);
  }
};

TEST_P(Formats, EveryNumberSurvivesWideningAndNarrowing) {
  for (const Format& format : {kFp16, kBf16}) {
    std::vector<std::uint16_t> all;
    for (std::uint16_t bits = 0; bits <= format.infinity(); ++bits) {
      all.push_back(bits);
      all.push_back(bits | kSign);
    }
    EXPECT_EQ(scale(format, all, std::vector(all.size(), 1.0F)), all);
  }
}

// This covers underflow to zero, the subnormals, and overflow to infinity.
TEST_P(Formats, EveryTieGoesToEvenAndItsNeighboursToNearest) {
  for (const Format& format : {kFp16, kBf16}) {
    std::vector<float> values;
    std::vector<std::uint16_t> expected;
    for (std::uint16_t below = 0; below < format.infinity(); ++below) {
      const std::uint16_t above = below + 1;
      const auto tie = static_cast<float>((format.value_of(below) + format.value_of(above)) / 2);
      values.insert(values.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)});
      expected.insert(expected.end(), {below, below % 2 == 0 ? below : above, above});
    }
    EXPECT_EQ(narrow(format, values), expected);
  }
}

TEST_P(Formats, NanStaysNan) {
  const std::vector nans{std::bit_cast<float>(0x7f800001U), std::bit_cast<float>(0x7fffffffU),
                         std::bit_cast<float>(0xffffffffU)};
  for (const Format& format : {kFp16, kBf16}) {
    for (const std::uint16_t bits : narrow(format, nans)) {
      EXPECT_GT(bits & ~kSign, format.infinity());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pairs, Formats, testing::Values(1, 8), testing::PrintToStringParamName());

}  // namespace
}  // namespace wavecheck::kernels
