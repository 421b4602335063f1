// How workers share devices.
#include <gmock/gmock.h>

#include <future>

#include "harness/devices/catalog.hpp"
#include "harness/runner/roster.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// Whether it would be let in now.
bool is_admitted(Gate& gate, Gate::Need need) {
  try {
    const Gate::Turn turn(gate, need, [] { return true; });
    return true;
  } catch (const Abandoned&) {
    return false;
  }
}

bool never() {
  return false;
}

TEST(Gate, LargeCasesRunTogetherOnlyIfAllFit) {
  Gate gate;
  {
    const Gate::Turn first(gate, {.share = 0.6}, never);
    EXPECT_TRUE(is_admitted(gate, {.share = 0.3}));
    EXPECT_FALSE(is_admitted(gate, {.share = 0.5}));
    EXPECT_TRUE(is_admitted(gate, {}));
  }
  EXPECT_TRUE(is_admitted(gate, {.share = 1.2}));
}

TEST(Gate, ATimedCaseIsAloneAndIsNotStarved) {
  Gate gate;
  std::optional<Gate::Turn> small;
  small.emplace(gate, Gate::Need{}, never);
  std::promise<void> is_waiting;
  std::once_flag once;
  auto timed = std::async(std::launch::async, [&] {
    const Gate::Turn turn(gate, {.alone = true}, [&] {
      std::call_once(once, [&] { is_waiting.set_value(); });
      return false;
    });
    return is_admitted(gate, {});
  });
  is_waiting.get_future().wait();
  EXPECT_FALSE(is_admitted(gate, {}));
  small.reset();
  EXPECT_FALSE(timed.get());
  EXPECT_TRUE(is_admitted(gate, {}));
}

/// Two emulated devices stand in for the GPUs behind one name.
class TwoGpus : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(parse_device("emu:gfx942"))) GTEST_SKIP() << *reason;
    installation.members_of = [](const std::string&) {
      return std::vector<std::string>{"emu:gfx942", "emu:gfx1100"};
    };
  }

  Installation installation = Installation::here();
};

TEST_F(TwoGpus, AFailureIsExaminedWhereItHappened) {
  Roster roster(installation, {.devices = {"emu:gfx942"}, .jobs = 1}, {});
  EXPECT_EQ(roster.worker(0, "emu:gfx942").setup().device, "emu:gfx942");
  EXPECT_EQ(roster.worker(0, "emu:gfx942", "emu:gfx1100").setup().device, "emu:gfx1100");
  EXPECT_EQ(roster.worker(0, "emu:gfx942", "amd:7").setup().device, "emu:gfx942");
}

TEST_F(TwoGpus, TheSecondJobGetsTheSecondWhichMustBeOfTheSameKind) {
  EXPECT_THAT([&] { Roster(installation, {.devices = {"emu:gfx942"}, .jobs = 2}, {}); },
              testing::ThrowsMessage<UsageError>(testing::HasSubstr("as in emu:gfx1100")));
}

}  // namespace
}  // namespace wavecheck
