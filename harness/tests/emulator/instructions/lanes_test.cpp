#include "harness/tests/emulator/instructions/probing.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Lanes = Emulated;

Ints moved(const std::string& name, int first, int count, Word active = kEveryLane) {
  const Probed probed = run_numbered(name, active);
  EXPECT_EQ(probed.fault.message(), "") << name;
  return probed.ints(first, count);
}

TEST_F(Lanes, DppMovesWithinRows) {
  // The last four lanes of the first row, and the first four of the second.
  EXPECT_EQ(moved("dpp_0x1b", 12, 8), (Ints{16, 15, 14, 13, 20, 19, 18, 17}));
  EXPECT_EQ(moved("dpp_0x103", 12, 8), (Ints{16, -1, -1, -1, 20, 21, 22, 23}));
  EXPECT_EQ(moved("dpp_0x113", 12, 8), (Ints{10, 11, 12, 13, -1, -1, -1, 17}));
  EXPECT_EQ(moved("dpp_0x123", 12, 8), (Ints{10, 11, 12, 13, 30, 31, 32, 17}));
  EXPECT_EQ(moved("dpp_0x140", 12, 8), (Ints{4, 3, 2, 1, 32, 31, 30, 29}));
  EXPECT_EQ(moved("dpp_0x141", 12, 8), (Ints{12, 11, 10, 9, 24, 23, 22, 21}));
  EXPECT_EQ(moved("dpp_0x155", 12, 8), (Ints{6, 6, 6, 6, 22, 22, 22, 22}));
}

TEST_F(Lanes, EachFamilyHasItsOwnDppControls) {
  if (wave_size() == 32) {
    EXPECT_EQ(moved("dpp_0x166", 16, 4), (Ints{23, 24, 21, 22}));
    EXPECT_EQ(moved("dpp_eight", 6, 4), (Ints{2, 1, 16, 15}));
    EXPECT_TRUE(mentions(run_numbered("dpp_0x142").fault, "DPP control 0x142, which gfx1"));
    return;
  }
  const auto ends = [](const std::string& name) {
    const Ints all = moved(name, 0, 64);
    return Ints{all[0], all[15], all[16], all[32], all[63]};
  };
  EXPECT_EQ(ends("dpp_0x130"), (Ints{2, 17, 18, 34, -1}));
  EXPECT_EQ(ends("dpp_0x134"), (Ints{2, 17, 18, 34, 1}));
  EXPECT_EQ(ends("dpp_0x138"), (Ints{-1, 15, 16, 32, 63}));
  EXPECT_EQ(ends("dpp_0x13c"), (Ints{64, 15, 16, 32, 63}));
  EXPECT_EQ(ends("dpp_0x142"), (Ints{-1, -1, 16, 32, 48}));
  EXPECT_EQ(ends("dpp_0x143"), (Ints{-1, -1, -1, 32, 32}));
  EXPECT_TRUE(mentions(run_numbered("dpp_0x166").fault, "DPP control 0x166, which gfx9"));
}

TEST_F(Lanes, DppMasksKeepTheOldValueAndBoundControlGivesZero) {
  EXPECT_EQ(moved("dpp_masked", 14, 16),
            (Ints{-1, -1, 0, 17, 18, 19, -1, -1, -1, -1, -1, -1, -1, -1, 28, 29}));
  const Word without_second = ~Word{2};
  EXPECT_EQ(moved("dpp_0x113", 2, 4, without_second), (Ints{-1, 1, -1, 3}));
  EXPECT_EQ(moved("dpp_bound", 2, 4, without_second), (Ints{0, 1, 0, 3}));
  EXPECT_EQ(run_probe("dpp_double", {{0.1, 0.3}, {0.2, 0.4}}).out,
            (std::vector{Input(0.3).word, Input(0.1).word}));
}

TEST_F(Lanes, AMoveWithNoOldValueIsReportedOnlyWhereGarbageIsKept) {
  const Word with_source = ~Word{0x0001000100010001};
  EXPECT_EQ(run_numbered("dpp_move", kEveryLane, with_source).fault.message(), "");
  const Diagnostic first = run_numbered("dpp_move").fault;
  EXPECT_EQ(first.kind, "uninitialised");
  EXPECT_TRUE(mentions(first, "a register left unwritten by the instruction at"))
      << first.message();
  const Diagnostic hole = run_numbered("dpp_move", ~Word{4}, with_source).fault;
  EXPECT_EQ(hole.kind, "inactive-lane");
  EXPECT_TRUE(mentions(hole, "inactive lane 2,")) << hole.message();
}

TEST_F(Lanes, AReductionMayChooseBetweenStructsOnGarbageThatItDrops) {
  const std::vector<Inputs> in = {{1.0F, 10}, {7.0F, 11}, {7.0F, 12}, {2.0F, 13}};
  const Probed last = run_probe("best_of_four", in, kEveryLane, 8);
  EXPECT_EQ(last.fault.message(), "");
  EXPECT_EQ(last.out[3], 11);
  EXPECT_EQ(run_probe("best_of_four", in, kEveryLane, 4).fault.kind, "uninitialised");
}

TEST_F(Lanes, SwizzlesGiveTheFiguresOfTheGuide) {
  EXPECT_EQ(moved("swizzle_0x401f", 14, 4), (Ints{31, 32, 1, 2}));
  EXPECT_EQ(moved("swizzle_0x0078", 6, 4), (Ints{4, 4, 12, 12}));
  EXPECT_EQ(moved("swizzle_0x801b", 2, 4), (Ints{2, 1, 8, 7}));
  EXPECT_EQ(moved("swizzle_0xc020", 29, 3), (Ints{0x1f, 0x20, 1}));
  EXPECT_EQ(moved("swizzle_0xc420", 0, 3), (Ints{0x20, 1, 2}));
  EXPECT_EQ(moved("swizzle_0xe000", 0, 8), (Ints{1, 0x11, 9, 0x19, 5, 0x15, 0xd, 0x1d}));
  EXPECT_EQ(moved("swizzle_0xe010", 14, 6), (Ints{8, 0x10, 0x11, 0x19, 0x15, 0x1d}));
  EXPECT_EQ(moved("swizzle_0xc020", wave_size() - 1, 1), Ints{wave_size() - 31});
}

TEST_F(Lanes, AForwardPermuteGivesTheFiguresOfTheGuide) {
  const std::vector<Inputs> in = {{0xa, 0}, {0xb, 0}, {0xc, 12}, {0xd, 4}};
  const Probed all = run_probe("push", in);
  EXPECT_EQ(all.fault.message(), "");
  EXPECT_EQ(all.ints(0, 4), (Ints{0xb, 0xd, 0, 0xc}));
  EXPECT_EQ(run_probe("push", in, 0xa).ints(0, 4), (Ints{0, 0xd, 0, 0}));
}

TEST_F(Lanes, OneLaneIsReadOrWritten) {
  EXPECT_EQ(moved("read_lane", 0, 2), (Ints{6, 6}));
  EXPECT_EQ(run_numbered("read_lane", 1).fault.kind, "inactive-lane");
  EXPECT_EQ(moved("write_lane", 0, 4), (Ints{1, 2, 77, 4}));
}

TEST_F(Lanes, WavesReduceAndScanEvenWhenPartial) {
  const Probed least = run_probe("wave_min", {{4}, {-3}, {9}});
  EXPECT_EQ(least.fault.message(), "");
  EXPECT_EQ(least.ints(0, 3), Ints(3, -3));
  EXPECT_EQ(run_probe("wave_sum", {{1.5F}, {2.0F}, {4.0F}}).out[0], Input(7.5F).word);
  EXPECT_EQ(run_probe("wave_scan", {{4}, {3}, {9}}).ints(0, 3), (Ints{0, 4, 7}));
  EXPECT_EQ(moved("wave_scan", wave_size() - 1, 1), Ints{wave_size() * (wave_size() + 1) / 2});
}

using RdnaLanes = Emulated;

TEST_F(RdnaLanes, PermlanesGatherWithinAndAcrossRows) {
  EXPECT_EQ(moved("rows", 14, 4), (Ints{2, 1, 32, 31}));
  EXPECT_EQ(moved("across", 14, 4), (Ints{31, 32, 1, 2}));
  const Word without_first = ~Word{1};
  EXPECT_EQ(moved("rows", 14, 2, without_first), (Ints{2, -1}));
  EXPECT_EQ(moved("across", 16, 2, without_first), (Ints{0, 2}));
  EXPECT_EQ(run_numbered("across_inactive", without_first).fault.kind, "inactive-lane");
}

}  // namespace
}  // namespace wavecheck::emulator::tests
