#include <cstdint>
#include <functional>

#include "harness/emulator/cost/cost_model.hpp"
#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

constexpr unsigned kThreads = 256;

Estimate estimate_of(const std::function<void()>& work) {
  CostModel model(*find_profile(wave_size() == 64 ? "gfx942" : "gfx1100"));
  const Attachment attachment(model);
  work();
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  return model.estimate();
}

class Costs : public Emulated {
 protected:
  static constexpr int kSide = 1024;
  static constexpr unsigned kCount = kSide * kSide;

  template <typename... Parameters>
  Estimate run(void (*kernel)(int*, const int*, Parameters...), const Shape& shape,
               std::type_identity_t<Parameters>... arguments) {
    return estimate_of([&] { launch(kernel, shape, out.data(), in.data(), arguments...); });
  }

  Estimate plain_copy() { return run(copy_strided, {kCount / kThreads, kThreads}, 1); }

  const unsigned width = wave_size();
  const DeviceArray<int> in{kCount};
  const DeviceArray<int> out{kCount};
};

TEST_F(Costs, CountsTheInstructionsOfEachWave) {
  // The block's offset is scalar. A sum, two addresses, a load and a store are not.
  const Counts counts = run(copy_by_fours, {3, 2 * width}).counts();
  EXPECT_EQ(counts.waves, 6U);
  EXPECT_EQ(counts.scalar_instructions, 6U * 1);
  EXPECT_EQ(counts.vector_instructions, 6U * 5);
  EXPECT_EQ(counts.wave_cycles, 6U * ((6 * 4) + 600));
}

TEST_F(Costs, CountsLinesForAnAccessAndSectorsForABlock) {
  struct Row {
    int stride;
    std::uint64_t lines;
    std::uint64_t sectors;
  };
  // What 256 threads read. They write 8 lines, or 16 sectors.
  for (const Row row : {Row{0, kThreads / width, 1}, Row{1, 8, 16}, Row{2, 16, 32},
                        Row{16, 128, 256}, Row{1000, 256, 256}}) {
    const Counts counts = run(copy_strided, {2, kThreads}, row.stride).counts();
    EXPECT_EQ(counts.transactions, 2 * (row.lines + 8)) << row.stride;
    EXPECT_EQ(counts.traffic_bytes, 2 * (row.sectors + 16) * 64) << row.stride;
  }
}

TEST_F(Costs, CountsALineOnceInAnyOrderOfLanes) {
  Ints scattered = iota(32);
  for (int& index : scattered) index = index % 3 * 1000;
  const DeviceArray<int> index(scattered);
  const Counts counts = run(gather, {1, 32}, index.data()).counts();
  EXPECT_EQ(counts.transactions, 1U + 3 + 1);
  EXPECT_EQ(counts.traffic_bytes, (2U + 3 + 2) * 64);
}

TEST_F(Costs, OnlyDependentReadsWaitInTurn) {
  const DeviceArray<int> other(iota(32));
  EXPECT_EQ(run(add_arrays, {1, 32}, other.data()).counts().wave_cycles / 600, 1U);
  EXPECT_EQ(run(gather, {1, 32}, other.data()).counts().wave_cycles / 600, 2U);
  EXPECT_EQ(run(copy_in_turns, {1, 32}, 5).counts().wave_cycles / 600, 5U);
}

TEST_F(Costs, FillsAndCopiesAreTraffic) {
  constexpr std::size_t kBytes = kCount * sizeof(int);
  const Estimate estimate = estimate_of([&] {
    EXPECT_EQ(hipMemset(in.data(), 0, kBytes), hipSuccess);
    EXPECT_EQ(hipMemcpy(out.data(), in.data(), kBytes, hipMemcpyDeviceToDevice), hipSuccess);
  });
  EXPECT_EQ(estimate.counts().traffic_bytes, 3 * kBytes);
  EXPECT_DOUBLE_EQ(estimate.seconds(), 0.5e-6 + (3.0 * kBytes / (width == 64 ? 5300e9 : 960e9)));
}

TEST_F(Costs, ANarrowCopyIsNearlyAsGoodAsAWideOne) {
  const Estimate wide = run(copy_by_fours, {kCount / 4 / kThreads, kThreads});
  EXPECT_EQ(wide.limit(), Limit::kTraffic);
  EXPECT_GE(plain_copy().seconds(), wide.seconds());
  EXPECT_LT(plain_copy().seconds(), 1.5 * wide.seconds());
}

TEST_F(Costs, ANaiveTransposeIsSeveralTimesWorse) {
  const double ratio =
      run(copy_transposed, {kCount / kThreads, kThreads}, kSide).seconds() / plain_copy().seconds();
  EXPECT_GT(ratio, 4);
  EXPECT_LT(ratio, 10);
}

TEST_F(Costs, FewLongWavesAreFarWorseThanManyShortOnes) {
  const auto in_waves = [&](unsigned waves) {
    return run(copy_in_turns, {waves, width}, static_cast<int>(kCount / waves / width));
  };
  const Estimate few = in_waves(32);
  EXPECT_GT(few.seconds(), 20 * in_waves(8192).seconds());
  EXPECT_TRUE(few.summary().ends_with(std::string("6.6e4 memory transactions, 32 waves on ") +
                                      (width == 64 ? "304" : "96") +
                                      " compute units; set by the longest wave"))
      << few.summary();
}

TEST_F(Costs, TheScheduleDoesNotMatter) {
  const auto under_seed = [&](std::uint64_t seed) {
    Config config;
    config.schedule_seed = seed;
    configure(config);
    return run(copy_transposed, {64, kThreads}, 100);
  };
  const Estimate ascending = under_seed(0);
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Estimate shuffled = under_seed(seed);
    EXPECT_EQ(shuffled.counts(), ascending.counts());
    EXPECT_EQ(shuffled.seconds(), ascending.seconds());
  }
}

TEST(IndexSets, CountWhatIsNewAcrossGroupsGrowthAndClearing) {
  IndexSet set;
  EXPECT_EQ(set.insert(60, 200), 141U);
  EXPECT_EQ(set.insert(0, 255), 115U);
  for (const std::uint64_t expected : {1, 0}) {
    for (std::uint64_t i = 1; i <= 1000; ++i) EXPECT_EQ(set.insert(i << 20, i << 20), expected);
  }
  set.clear();
  EXPECT_EQ(set.insert(64, 127), 64U);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
