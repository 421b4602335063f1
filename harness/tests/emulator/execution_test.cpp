// What AMD's waves do and NVIDIA's need not, the schedule, and the hook.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/observer.hpp"
#include "harness/tests/emulator/fixture.hpp"

namespace wavecheck::emulator::tests {
namespace {

using Waves = Emulated;
using Schedule = Emulated;
using Hook = Emulated;

TEST_F(Waves, RunInLockstep) {
  const DeviceArray<int> out(1);
  launch(lockstep_sum, {1, static_cast<unsigned>(wave_size())}, out.data());
  EXPECT_EQ(out.read(), Ints{wave_size() == 64 ? 2016 : 496});
}

TEST_F(Waves, AllLanesReadAStructBeforeAnyWritesIt) {
  const DeviceArray data(iota(8));
  launch(shift_structs_in_lockstep, {1, 3}, data.data());
  EXPECT_EQ(data.read(), (Ints{0, 1, 0, 1, 2, 3, 4, 5}));
}

TEST_F(Waves, AnInactiveLaneYieldsZero) {
  const DeviceArray out(Ints(5, -7));
  launch(shuffle_from_inactive, {1, 5}, out.data());
  EXPECT_EQ(out.read(), (Ints{11, 0, -7, 14, 0}));
}

TEST_F(Waves, DivergeAndReconverge) {
  const DeviceArray<std::uint64_t> out(6);
  launch(ballots_in_branches, {1, static_cast<unsigned>(wave_size())}, out.data());
  const std::uint64_t all = first_lanes(wave_size());
  EXPECT_EQ(out.read(),
            (std::vector<std::uint64_t>{0x5555555555555555 & all, 0xaa, 0xee, 0xcc, 0x88, all}));
}

TEST_F(Waves, ReadTheFirstActiveLane) {
  const DeviceArray out(Ints(5, 0));
  launch(first_active_lane, {1, 5}, out.data());
  EXPECT_EQ(out.read(), (Ints{0, 0, 0, 303, 304}));
}

TEST_F(Waves, PermuteBytesSignsAndConstants) {
  const DeviceArray<unsigned> words({0x07050200, 0x0c0d0b04, 0x08080801});
  launch(permute_bytes, {1, 3}, 0x80223344, 0x55667788, words.data());
  EXPECT_EQ(words.read(), (std::vector<unsigned>{0x80336688, 0x00ffff44, 0x00000077}));
}

TEST_F(Waves, RoundBfloatToNearestEven) {
  const DeviceArray in(Floats{257, 259, 3.4e38, std::nanf("")});
  const DeviceArray<std::uint16_t> bits(4);
  const DeviceArray<float> sums(4);
  launch(round_to_bfloat, {1, 4}, in.data(), bits.data(), sums.data());
  EXPECT_EQ(bits.read(), (std::vector<std::uint16_t>{0x4380, 0x4382, 0x7f80, 0x7fc0}));
  EXPECT_EQ(sums.read()[0], 256);
  EXPECT_EQ(sums.read()[1], 260);
}

TEST_F(Waves, ComputeOnVectorTypes) {
  const DeviceArray in(Ints{1, 2, 0x30000, 0x40000});
  const DeviceArray<int> out(8);
  launch(vector_types, {1, 2}, in.data(), out.data());
  EXPECT_EQ(out.read(), (Ints{8, 0x60000, 4, 2, 0x80000, 6, 4, 2}));
}

TEST_F(Waves, FuseNoProductUnasked) {
  const DeviceArray in(Floats{1 + 0x1p-12F, -1 - 0x1p-11F});
  const DeviceArray<float> out(1);
  launch(multiply_add, {}, in.data(), out.data());
  EXPECT_EQ(out.read(), Floats{0});
}

TEST_F(Waves, KeepUnsetValuesUnset) {
  const DeviceArray out(Ints(4, 0));
  launch(unset_values, {1, 2}, out.data(), 1);
  EXPECT_EQ(out.read(), (Ints{5, -1, -1, -1}));
}

/// The waves of a launch, in the order they ran.
Ints order_with(std::uint64_t seed, unsigned blocks, unsigned waves) {
  Config config;
  config.schedule_seed = seed;
  configure(config);
  const DeviceArray next(Ints{0});
  const DeviceArray<int> order(std::size_t{blocks} * waves);
  launch(record_order, {blocks, waves * wave_size()}, next.data(), order.data());
  return order.read();
}

TEST_F(Schedule, FollowsTheSeed) {
  EXPECT_EQ(order_with(0, 30, 4), iota(120));
  EXPECT_EQ(order_with(7, 30, 4), order_with(7, 30, 4));
  EXPECT_NE(order_with(7, 30, 1), order_with(8, 30, 1));
  EXPECT_NE(order_with(7, 1, 16), order_with(8, 1, 16));
}

TEST_F(Schedule, RunsEveryWaveOnce) {
  for (const unsigned blocks : {1, 2, 12, 4096, 4097, 10007}) {
    Ints order = order_with(blocks, blocks, 3);
    std::ranges::sort(order);
    EXPECT_EQ(order, iota(std::size_t{blocks} * 3)) << blocks << " blocks";
  }
}

struct Counter final : Observer {
  explicit Counter(std::vector<Event> events) : wanted(std::move(events)) {}
  [[nodiscard]] std::vector<Event> events() const override { return wanted; }

  void on_launch_end(const Launch& /*launch*/) override { ++launches; }
  void on_block_begin(const Launch& /*launch*/, Dim3 /*block*/) override { ++blocks; }
  void on_memory(const Wave& /*wave*/, const Op& /*op*/, const MemoryAccess& access) override {
    bytes += std::popcount(access.lanes) * access.size;
  }
  void on_branch(const Wave& wave, const BasicBlock& /*from*/, const Exit& /*exit*/,
                 LaneMask lanes) override {
    if (lanes != wave.active) ++divergent_exits;
  }
  void on_barrier(const Wave& /*wave*/, const BasicBlock& /*at*/) override { ++arrivals; }
  void on_barrier_release(const Launch& /*launch*/) override { ++releases; }
  void on_shuffle(const Wave& /*wave*/, const Op& /*op*/,
                  std::span<const std::uint32_t> from) override {
    sources.assign(from.begin(), from.begin() + 2);
  }

  std::vector<Event> wanted;
  int launches = 0;
  int blocks = 0;
  std::uint64_t bytes = 0;
  int divergent_exits = 0;
  int arrivals = 0;
  int releases = 0;
  Ints sources;
};

TEST_F(Hook, ShowsWhatWasAskedForAndNoMore) {
  Counter keen({Event::kBlock, Event::kMemory, Event::kBranch, Event::kBarrier, Event::kShuffle});
  Counter idle({});
  const DeviceArray<int> out(5);
  {
    const Attachment first(keen);
    const Attachment second(idle);
    launch(shuffle_from_inactive, {3, 5}, out.data());
    launch(two_barriers, {1, 2U * wave_size()});
    ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  }
  launch(set_value, {}, out.data(), 1);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);
  EXPECT_EQ((Ints{keen.launches, keen.blocks, keen.divergent_exits, keen.arrivals, keen.releases}),
            (Ints{2, 4, 6, 4, 2}));
  EXPECT_EQ(keen.bytes, 48);
  EXPECT_EQ(keen.sources, (Ints{1, 2}));
  EXPECT_EQ(idle.launches, 2);
  EXPECT_EQ(idle.bytes, 0);
}

TEST_F(Hook, NoTwoCheckersShareARank) {
  std::set<int> ranks;
  for (const CheckerEntry& entry : checkers())
    EXPECT_TRUE(ranks.insert(entry.rank).second) << entry.name;
  EXPECT_FALSE(ranks.empty());
}

struct OverflowChecker final : Observer {
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kOperation}; }

  void on_operation(const Wave& wave, const Op& op) override {
    if (op.code != Opcode::kMul || op.type != Type::kI32 || !op.promises.no_signed_wrap) return;
    for_each_lane(wave.active, [&](int lane) {
      const std::int64_t exact =
          std::int64_t{wave[op.in[0]].get<int>(lane)} * wave[op.in[1]].get<int>(lane);
      if (exact != wave[op.result].get<int>(lane)) {
        throw Fault("overflow", std::to_string(exact), wave, op.site, lane);
      }
    });
  }
};

TEST_F(Hook, LetsACheckerStopALaunch) {
  OverflowChecker checker;
  const Attachment attachment(checker);
  const DeviceArray<float> out(1);
  launch(narrow_index, {}, out.data(), 65536, 65536);
  const Diagnostic fault = expect_fault(hipErrorLaunchFailure);
  EXPECT_EQ(fault.kind, "overflow");
  EXPECT_EQ(fault.what, "4294967296");
}

}  // namespace
}  // namespace wavecheck::emulator::tests
