#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Assembly = Emulated;

TEST_F(Assembly, OperandsMayBeTiedModifiedOrConstant) {
  EXPECT_EQ(int_of("asm_empty", 42), 42);
  EXPECT_EQ(float_of("asm_modified", 3.0F, -2.0F), -5.5F);
  EXPECT_EQ(float_of("asm_max3", 1.0F, -2.0F, 3.0F), 3);
  EXPECT_EQ(int_of("asm_shift", 3), 48);
  EXPECT_EQ(run_probe("asm_choice", {{-1, 1}, {1, -1}}).ints(0, 2), (Ints{9, 7}));
}

TEST_F(Assembly, PackedInstructionsWorkOnBothHalves) {
  // In fp16, (2, 1) times (3, 2) plus (1, -1).
  EXPECT_EQ(int_of("asm_packed_halves", 0x3c004000, 0x40004200, 0xbc003c00), 0x3c004700);
  EXPECT_EQ(float_of("asm_dot", 0x3c004000, 0x40004200, 0.5F), 8.5F);
  const Probed floats =
      run_probe("asm_packed_floats", {{pair_of(2.0F, 3.0F), pair_of(5.0F, 7.0F)}});
  if (wave_size() == 64) {
    EXPECT_EQ(floats.out[0], pair_of(13.0F, 19.0F));
  } else {
    EXPECT_EQ(floats.fault.kind, "unsupported-instruction");
  }
}

TEST_F(Assembly, DppMovesTheFirstSource) {
  EXPECT_EQ(run_numbered("asm_dpp").ints(0, 5), (Ints{-1, 3, 5, 7, -1}));
  EXPECT_EQ(run_numbered("asm_dpp_bound").ints(0, 5), (Ints{1, 3, 5, 7, 9}));
  const Probed quads = run_numbered("asm_quad");
  EXPECT_EQ(quads.fault.message(), "");
  EXPECT_EQ(quads.ints(4, 4), (Ints{6, 5, 8, 7}));
}

TEST_F(Assembly, LoadsAndStoresAreChecked) {
  const DeviceArray words(Ints{0x8000, 0, 0, 0, 0});
  const auto address = reinterpret_cast<Word>(words.data());
  EXPECT_EQ(int_of("asm_load", address), -128);
  result_of("asm_store", address + 4, 1, 2);
  EXPECT_EQ(words.read(), (Ints{0x8000, 1, 2, 1, 2}));
  EXPECT_EQ(run_probe("asm_store", {{address + 8}}).fault.kind, "out-of-bounds");
}

TEST_F(Assembly, TheStatementThatCannotBeExecutedIsNamed) {
  EXPECT_EQ(run_probe("asm_clamp", {{}}).fault.what,
            "the emulator cannot execute the inline assembly \"v_add_f32 $0, $1, $1 clamp\"");
  EXPECT_TRUE(mentions(run_probe("asm_register", {{}}).fault, "v_mov_b32 $0, v7"));
}

using CdnaAssembly = Emulated;

TEST_F(CdnaAssembly, AConversionToFloat8WritesHalfOfItsRegister) {
  const Probed probed = run_probe("asm_to_fp8", {{1000.0F, 240.0F}});
  EXPECT_EQ(probed.out[0] & 0xffff, 0x407f);
  EXPECT_EQ(probed.fault.kind, "uninitialised");
}

}  // namespace
}  // namespace wavecheck::emulator::tests
