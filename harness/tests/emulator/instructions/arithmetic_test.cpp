#include <cmath>
#include <limits>
#include <numbers>

#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Instructions = Emulated;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST_F(Instructions, TheMedianOfANanIsTheLeast) {
  EXPECT_EQ(float_of("median", 9.0F, 2.0F, -2.0F), 2);
  EXPECT_EQ(float_of("median", 1.0F, 2.0F, -2.0F), 1);
  EXPECT_EQ(float_of("median", kNan, 2.0F, -2.0F), -2);
}

TEST_F(Instructions, FieldsOfBitsAreExtracted) {
  EXPECT_EQ(int_of("field", 0xabcd, 4, 8), 0xbc);
  EXPECT_EQ(int_of("field", 0xabcd, 4, 32), 0);
  EXPECT_EQ(int_of("signed_field", 0xabcd, 4, 8), 0xbc - 0x100);
  EXPECT_EQ(int_of("signed_field", 0xa7cd, 4, 8), 0x7c);
  EXPECT_EQ(result_of("middle_bits", Word{0x0011223344556677}, Word{0x8899aabbccddeeff}),
            0x445566778899aabb);
}

TEST_F(Instructions, SignedSumsSaturate) {
  using Limits = std::numeric_limits<int>;
  EXPECT_EQ(int_of("saturating_sum", Limits::max(), 1), Limits::max());
  EXPECT_EQ(int_of("saturating_sum", -5, 7), 2);
  EXPECT_EQ(int_of("saturating_difference", -2, Limits::max()), Limits::min());
}

TEST_F(Instructions, ClassesMayBeChosenAtRunTime) {
  EXPECT_EQ(int_of("in_class", -kInfinity, 0x004), 1);
  EXPECT_EQ(int_of("in_class", kInfinity, 0x1ff), 0);
  EXPECT_EQ(int_of("in_class", 1e-40F, 0x080), 1);
}

TEST_F(Instructions, AFractionStaysBelowOne) {
  EXPECT_EQ(float_of("fraction", -1.25F), 0.75F);
  EXPECT_EQ(float_of("fraction", -1e-20F), std::nextafter(1.0F, 0.0F));
}

TEST_F(Instructions, RoundingFollowsTheInstructionOrTheMode) {
  EXPECT_EQ(result_of("pack_toward_zero", 2051.0F, -1e9F), 0xfbff6801);
  EXPECT_EQ(result_of("rounded_sums", 1.0F, 1e-20F), pair_of(1 + 0x1p-23F, 1.0F));
  EXPECT_EQ(result_of("rounded_sums", 1.0F, -1e-20F), pair_of(1.0F, 1 - 0x1p-24F));
  EXPECT_EQ(result_of("saturated_half", 1e9F), 0x7bff);
  EXPECT_EQ(result_of("saturated_half", kInfinity), 0x7c00);
}

TEST_F(Instructions, SegmentsOfTwoOverPiReduceALargeAngle) {
  const auto segment = [](double angle, int number) {
    return std::bit_cast<double>(result_of("two_over_pi", angle, number));
  };
  EXPECT_EQ(segment(1, 0) + segment(1, 1), 2 * std::numbers::inv_pi);
  // A power of two, so that each product is exact.
  constexpr double kAngle = 0x1p500;
  const double quarters = std::fmod(kAngle * segment(kAngle, 0), 4) + (kAngle * segment(kAngle, 1));
  EXPECT_NEAR(std::sin(quarters * std::numbers::pi / 2), std::sin(kAngle), 1e-14);
}

TEST_F(Instructions, FastSinesRoundTheirAngleInRevolutions) {
  constexpr float kAngle = 100000;
  const double rounded = 2 * std::numbers::pi * (kAngle * 0.15915494F);
  EXPECT_NEAR(float_of("fast_sine", kAngle), std::sin(rounded), 1e-7);
  EXPECT_NEAR(float_of("fast_cosine", kAngle), std::cos(rounded), 1e-7);
  EXPECT_GT(std::abs(float_of("fast_sine", kAngle) - float_of("sine", kAngle)), 5e-4);
}

TEST_F(Instructions, FastPowersAndLogarithmsKnowNoSubnormals) {
  EXPECT_EQ(float_of("fast_power", 80.0F),
            static_cast<float>(std::exp2(double{80 * std::numbers::log2e_v<float>})));
  EXPECT_EQ(float_of("fast_power", -90.0F), 0);
  EXPECT_EQ(float_of("fast_logarithm", 1e-40F), -kInfinity);
}

using CdnaFastMath = Emulated;

TEST_F(CdnaFastMath, FlagsFlushSubnormalsAndDivideByTheReciprocal) {
  EXPECT_EQ(float_of("product", 1e-20F, 1e-20F), 1e-20F * 1e-20F);
  EXPECT_EQ(result_of("flushed_product", -1e-20F, 1e-20F), Input(-0.0F).word);
  EXPECT_EQ(float_of("flushed_product", 1e-40F, 1e20F), 0);
  EXPECT_EQ(float_of("flushed_copy", 1e-40F), 1e-40F);
  EXPECT_EQ(float_of("fast_quotient", 5.0F, 3.0F), std::nextafter(5.0F / 3, 2.0F));
}

TEST_F(Instructions, ConversionsOutOfRangeGiveWhatTheCompiledCodeDoes) {
  EXPECT_EQ(result_of("to_byte", -5.0F), 251);
  EXPECT_EQ(result_of("to_short", 0x7bff), 0x7fff);
  EXPECT_EQ(result_of("to_long", -3e10F), static_cast<Word>(static_cast<long long>(-3e10F)));
  EXPECT_EQ(result_of("double_to_long", -5.5), static_cast<Word>(-5));
  EXPECT_EQ(result_of("to_long", 1e30F), 0xffffffff00000000);
  EXPECT_EQ(result_of("to_unsigned_long", -1024.0F), 0xfffffc00);
}

TEST_F(Instructions, TheLowWordOfAPointerAddressesSharedMemory) {
  EXPECT_EQ(int_of("low_word", 7, 1), 7);
  EXPECT_EQ(run_probe("low_word", {{7, 2}}).fault.kind, "out-of-bounds");
}

TEST_F(Instructions, ALoopThatWaitsForTheClockEnds) {
  EXPECT_EQ(int_of("waits", 1000000), 1);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
