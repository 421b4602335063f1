// 8-bit floats, dot products and packed atomics. The figures of the formats are those of the Open
// Compute Project's specification and of the MI300's ISA guide.
#include <cmath>

#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Elements = Emulated;
using CdnaElements = Emulated;
using RdnaElements = Emulated;
using Rdna4Elements = Emulated;

/// Each of the 256 codes comes back, if it is a number.
void expect_round_trips(int numbers_of_fp8, int numbers_of_bf8) {
  int fp8 = 0;
  int bf8 = 0;
  for (int code = 0; code < 256; ++code) {
    if (const float value = float_of("from_fp8", code << 8); !std::isnan(value)) {
      EXPECT_EQ(int_of("to_fp8", value), code);
      ++fp8;
    }
    if (const float value = float_of("from_bf8_pair", code << 16); !std::isnan(value)) {
      EXPECT_EQ(int_of("to_bf8", value), code << 16);
      ++bf8;
    }
  }
  EXPECT_EQ(fp8, numbers_of_fp8);
  EXPECT_EQ(bf8, numbers_of_bf8);
}

TEST_F(CdnaElements, Float8IsFnuz) {
  EXPECT_EQ(float_of("from_fp8", 0x7f00), 240);
  EXPECT_EQ(float_of("from_fp8", 0x0100), 0x1p-10F);
  EXPECT_EQ(result_of("from_bf8_pair", 0x817f0000), pair_of(57344.0F, -0x1p-17F));
  EXPECT_EQ(int_of("to_fp8", 248.0F, -1e-9F, 0x12345678), 0x12340080);
  EXPECT_EQ(int_of("to_saturated_fp8", 248.0F, -1e9F), 0xff7f);
  // Ties go to the even neighbour: 17 to 16, and 19 to 20.
  EXPECT_EQ(int_of("to_fp8", 17.0F, 19.0F), 0x6260);
  expect_round_trips(255, 255);
}

TEST_F(Rdna4Elements, Float8IsOcp) {
  EXPECT_EQ(float_of("from_fp8", 0x7e00), 448);
  EXPECT_EQ(float_of("from_fp8", 0x0100), 0x1p-9F);
  EXPECT_EQ(result_of("from_bf8_pair", 0x817b0000), pair_of(57344.0F, -0x1p-16F));
  EXPECT_EQ(int_of("to_fp8", 465.0F, -1e-9F), 0x807f);
  EXPECT_EQ(int_of("to_bf8", 1e9F, 1.0F, 0x12345678), 0x3c7c5678);
  expect_round_trips(254, 250);
  EXPECT_EQ(float_of("float8_dot", 0x4038, 0x423c, 0.5F), 7.5F);
}

TEST_F(CdnaElements, RandomRoundingGoesUpAsOftenAsTheValueIsNear) {
  EXPECT_EQ(int_of("to_random_fp8", 16.5F, 0xbfffffffU), 0x600000);
  EXPECT_EQ(int_of("to_random_fp8", 16.5F, 0xc0000000U), 0x610000);
}

TEST_F(Elements, DotProductsAddToTheirThirdOperand) {
  EXPECT_EQ(float_of("half_dot", 0x3c004000, 0x40004200, 0.5F), 8.5F);
  EXPECT_EQ(int_of("byte_dot", 0x80ff0302, 0x7f020405, 1), 1 + 10 + 12 - 2 - (128 * 127));
  EXPECT_EQ(result_of("saturating_dot", 0xf1, 0xf2, 3), 230);
  EXPECT_EQ(result_of("saturating_dot", 0xf1, 0xf2, 0xfffffff0U), 0xffffffff);
}

TEST_F(RdnaElements, DotProductsMixSignsAndGiveSmallFloats) {
  EXPECT_EQ(int_of("mixed_dot", 0xff, 0xff, 5), -250);
  EXPECT_EQ(int_of("bfloat_dot", 0x3f804000, 0x40004040, 0x3f80), 0x4110);
}

TEST_F(CdnaElements, AtomicsUpdatePairsAndDoubles) {
  const DeviceArray memory(std::vector<Word>{0x3f804000, 0x3c004000, Input(2.0).word});
  const auto at = [&](int index) { return reinterpret_cast<Word>(memory.data() + index); };
  const Probed sums = run_probe("add_bfloats", {{at(0), 0x3f803f80}, {at(0), 0x3f803f80}});
  EXPECT_EQ(sums.ints(0, 2), (Ints{0x3f804000, 0x40004040}));
  EXPECT_EQ(result_of("add_halves", at(1), 0x3c003c00), 0x3c004000);
  EXPECT_EQ(result_of("least_double", at(2), -1.0), Input(2.0).word);
  EXPECT_EQ(memory.read(), (std::vector<Word>{0x40404080, 0x40004200, Input(-1.0).word}));
  EXPECT_EQ(run_probe("add_bfloats", {{at(0) + 2}}).fault.kind, "misaligned");
  EXPECT_EQ(run_probe("add_halves", {{at(3)}}).fault.kind, "out-of-bounds");
}

TEST_F(Elements, AnAtomicIncrementWraps) {
  const DeviceArray counter(Ints{0});
  const Inputs each = {reinterpret_cast<Word>(counter.data()), 2};
  EXPECT_EQ(run_probe("increment", {each, each, each, each}).ints(0, 4), (Ints{0, 1, 2, 0}));
}

}  // namespace
}  // namespace wavecheck::emulator::tests
