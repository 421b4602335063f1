#include <sys/resource.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "harness/emulator/warning_log.hpp"
#include "harness/tests/emulator/fixture.hpp"
#include "harness/tests/emulator/order_kernels.hpp"

namespace wavecheck::emulator::tests {
namespace {

using OrderCheckers = Emulated;
using Lines = std::set<unsigned>;

constexpr std::string_view kOrderFile = "harness/tests/emulator/order_kernels.hip:";
constexpr std::uint64_t kSeeds = 8;

Lines order_lines(const std::string& mark) {
  return marked_lines("order_kernels.hip", mark);
}

std::string marked_place(const std::string& mark) {
  return std::string(kOrderFile) + std::to_string(*order_lines(mark).begin());
}

/// Its own line, and that of the other side if there is one.
Lines named_lines(const Diagnostic& fault) {
  Lines lines = {fault.source.line};
  if (const auto at = fault.what.find(kOrderFile); at != std::string::npos) {
    lines.insert(std::stoul(fault.what.substr(at + kOrderFile.size())));
  }
  return lines;
}

void use_seed(std::uint64_t seed, bool sampled = false) {
  Config config;
  config.schedule_seed = seed;
  config.sampled = sampled;
  configure(config);
}

struct OrderArrays {
  [[nodiscard]] Diagnostic run(OrderKernel kernel, unsigned blocks) const {
    launch(kernel, {blocks, kOrderThreads, 2 * sizeof(int)}, data.data(), flags.data());
    return outcome();
  }

  DeviceArray<int> data{Ints(kOrderWords)};
  DeviceArray<int> flags{Ints(kOrderWords)};
};

TEST_F(OrderCheckers, NameTheFaultAndItsLinesUnderEverySchedule) {
  for (const FaultyKernel& faulty : faulty_kernels(wave_size())) {
    // An endless kernel spends its whole budget.
    for (std::uint64_t seed = faulty.kind == "endless" ? kSeeds - 1 : 0; seed < kSeeds; ++seed) {
      use_seed(seed);
      const Diagnostic fault = OrderArrays().run(faulty.kernel, faulty.blocks);
      SCOPED_TRACE(faulty.name + ", seed " + std::to_string(seed) + ": " + fault.message());
      EXPECT_EQ(fault.kind, faulty.kind);
      EXPECT_EQ(named_lines(fault), order_lines(faulty.name));
    }
  }
}

TEST_F(OrderCheckers, PassLegalKernelsUnderEveryScheduleAndAfterAFault) {
  const FaultyKernel faulty = faulty_kernels(wave_size()).front();
  for (const LegalKernel& legal : legal_kernels()) {
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      SCOPED_TRACE(legal.name + ", seed " + std::to_string(seed));
      use_seed(seed);
      ASSERT_EQ(OrderArrays().run(faulty.kernel, faulty.blocks).kind, faulty.kind);
      const OrderArrays arrays;
      WarningLog warnings;
      EXPECT_EQ(arrays.run(legal.kernel, legal.blocks).message(), "");
      EXPECT_EQ(arrays.data.read()[0], legal.result);
      for (const Diagnostic& warning : warnings.take()) ADD_FAILURE() << warning.message();
    }
  }
}

TEST_F(OrderCheckers, WarnOnceOfWhatTheChipLetsPass) {
  for (const FaultyKernel& doubtful : kernels_with_warnings(wave_size())) {
    std::set<std::string> causes;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
      SCOPED_TRACE(doubtful.name + ", seed " + std::to_string(seed));
      use_seed(seed);
      WarningLog log;
      EXPECT_EQ(OrderArrays().run(doubtful.kernel, doubtful.blocks).message(), "");
      const std::vector<Diagnostic> warnings = log.take();
      ASSERT_EQ(warnings.size(), 1);
      EXPECT_EQ(warnings[0].kind, doubtful.kind);
      EXPECT_TRUE(order_lines(doubtful.name).contains(warnings[0].source.line));
      causes.insert(warnings[0].cause());
    }
    EXPECT_EQ(causes.size(), 1) << doubtful.name;
  }
}

TEST_F(OrderCheckers, AWarningHidesNoFaultOfTheSameAccess) {
  const FaultyKernel load = kernels_with_warnings(wave_size()).front();
  const OrderArrays arrays;
  TensorView view;
  view.role = TensorView::Role::kInput;
  view.shape = {16};
  view.strides = {1};
  describe_allocation(arrays.flags.data(), view);
  WarningLog log;
  EXPECT_EQ(arrays.run(load.kernel, 1).kind, "out-of-bounds");
  EXPECT_EQ(log.take().size(), 1);
}

TEST_F(OrderCheckers, BlocksMayWaitForLaterOnes) {
  constexpr int kBlocks = 20;
  for (const bool only_bounds : {false, true}) {
    Config config;
    config.only_bounds = only_bounds;
    configure(config);
    const OrderArrays arrays;
    EXPECT_EQ(arrays.run(meet_across_grid, kBlocks).message(), "");
    const Ints data = arrays.data.read();
    for (int block = 0; block < kBlocks; ++block) {
      EXPECT_EQ(data[block], (2 * (((block + 1) % kBlocks) + 10)) + (200 * block));
    }
  }
}

TEST_F(OrderCheckers, ASampleOfBlocksThatWaitForTheRestIsOnlyValidated) {
  use_seed(0, /*sampled=*/true);
  const OrderArrays arrays;
  launch(meet_across_grid, {20, kOrderThreads}, arrays.data.data(), arrays.flags.data());
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().back().coverage, Coverage::kValidatedOnly);
}

TEST_F(OrderCheckers, WhatASampleOfBlocksAddsUnderALockIsNotFinal) {
  const std::vector<LegalKernel> legal = legal_kernels();
  const LegalKernel& lock = *std::ranges::find(legal, "spin lock", &LegalKernel::name);
  use_seed(0, /*sampled=*/true);
  const OrderArrays arrays;
  set_filler(arrays.data.data(), {});
  launch(lock.kernel, {20, kOrderThreads}, arrays.data.data(), arrays.flags.data());
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ(launches().back().coverage, Coverage::kSampled);
  EXPECT_TRUE(written_ranges(arrays.data.data()).empty());
}

TEST_F(OrderCheckers, ARaceNamesBothSides) {
  const DeviceArray data(Ints(8));
  label_allocation(data.data(), "x");
  launch(write_and_read<int>, {3, 128}, data.data(), 128 + 3, 256 + 69);
  const Diagnostic fault = outcome();
  EXPECT_EQ(fault.message(),
            "a write at " + marked_place("the write") +
                ", block (1,0,0) wave 0 lane 3, races at offset 22 of x with this read of 1 byte, "
                "in write_and_read<int> at " +
                marked_place("the read") + ", block (2,0,0) wave " +
                std::to_string(69 / wave_size()) + " lane 5");
  EXPECT_EQ(fault.memory.value_or(MemoryPosition()).offset, 22);
}

TEST_F(OrderCheckers, ASeedReplaysItsReport) {
  const FaultyKernel faulty = faulty_kernels(wave_size()).front();
  std::set<std::string> messages;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    use_seed(seed);
    const std::string message = OrderArrays().run(faulty.kernel, 7).message();
    EXPECT_EQ(OrderArrays().run(faulty.kernel, 7).message(), message);
    messages.insert(message);
  }
  EXPECT_GT(messages.size(), kSeeds / 2);
}

TEST_F(OrderCheckers, LaunchesAreOrderedEvenAfterOneWasStopped) {
  const DeviceArray data(Ints(8));
  launch(write_and_read<int>, {2, 128}, data.data(), 0, 200);
  EXPECT_EQ(outcome().kind, "race");
  launch(write_and_read<int>, {2, 128}, data.data(), 200, 200);
  launch(write_and_read<int>, {2, 128}, data.data(), 0, 0);
  EXPECT_EQ(outcome().message(), "");
}

TEST_F(OrderCheckers, ADeliberateRaceIsSwitchedOffByName) {
  const DeviceArray data(Ints(8));
  for (const std::string glob : {"write_and_read", "write_*<int>", "write", "*<float>"}) {
    Config config;
    config.racy_kernels = {"another", glob};
    configure(config);
    launch(write_and_read<int>, {2, 128}, data.data(), 0, 200);
    EXPECT_EQ(outcome().kind, glob.starts_with("write_") ? "" : "race") << glob;
  }
}

TEST_F(OrderCheckers, WorkInSampledLaunches) {
  use_seed(3, /*sampled=*/true);
  EXPECT_EQ(OrderArrays().run(look_back, 1000).message(), "");
  const DeviceArray data(Ints(8));
  launch(write_and_read<int>, {1000, 128}, data.data(), 0, 999 * 128);
  EXPECT_EQ(outcome().kind, "race");
}

TEST_F(OrderCheckers, TheShadowGrowsWithWhatIsTouched) {
  const auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  constexpr std::int64_t kStride = std::int64_t{1} << 28;
  const DeviceArray<char> data(kStride * kOrderThreads);  // 64 GiB
  TensorView view;
  view.role = TensorView::Role::kInPlace;
  view.shape = {kOrderThreads};
  view.strides = {kStride};
  describe_allocation(data.data(), view);
  launch(increment_strided, {1, 1}, data.data(), kStride);
  EXPECT_EQ(outcome().message(), "");
  const auto before = peak_kib();
  launch(increment_strided, {1, kOrderThreads}, data.data(), kStride);
  EXPECT_EQ(outcome().message(), "");
  EXPECT_LT(peak_kib() - before, 64 << 10);
}

TEST_F(OrderCheckers, ALoopThatReachesNewMemoryMayOutlastTheBudget) {
  constexpr int kTurns = 1500000;
  const OrderArrays arrays;
  launch(crawl, {}, arrays.data.data(), kTurns, kTurns, false);
  EXPECT_EQ(outcome().kind, "endless");
  const OrderArrays fresh;
  launch(crawl, {}, fresh.data.data(), kTurns, kTurns / 3, false);
  EXPECT_EQ(outcome().message(), "");
  EXPECT_EQ(fresh.data.read()[32], kTurns / 3);
}

TEST_F(OrderCheckers, SoMayALoopThatCountsTowardsABound) {
  constexpr int kTurns = 1500000;
  const OrderArrays arrays;
  launch(crawl, {}, arrays.data.data(), kTurns, kTurns, true);
  EXPECT_EQ(outcome().message(), "");
  EXPECT_EQ(arrays.data.read()[0], kTurns);
}

}  // namespace
}  // namespace wavecheck::emulator::tests
