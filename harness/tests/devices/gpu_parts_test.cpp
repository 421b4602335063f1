// The parts of a GPU back end that need its runtime but no GPU. This program links the runtime, so
// that is loaded first, as it is under a GPU build of libtorch.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/devices/gpu/launch_watch.hpp"
#include "harness/devices/gpu/reservation.hpp"
#include "harness/devices/gpu/vendor.hpp"
#include "harness/tests/devices/load_probe.hpp"

namespace wavecheck::devices {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

constexpr int kInvalidConfiguration = 9;

class LaunchWatch : public testing::Test {
 protected:
  void launch(unsigned blocks, unsigned threads) {
    probe.increment(nullptr, blocks, threads, nullptr, nullptr, 0, 1);
  }

  const Probe& probe = load_probe(vendor::flavor());
};

TEST_F(LaunchWatch, UnmodifiedCodeSeesARefusalAsARuntimeError) {
  watch_launches({.limits = "gfx942", .runtime = ""});
  launch(1U << 23, 512);
  EXPECT_EQ(probe.peek_at_last_error(), kInvalidConfiguration);
  EXPECT_EQ(probe.get_last_error(), kInvalidConfiguration);
  EXPECT_NE(probe.get_last_error(), kInvalidConfiguration);

  const WatchedLaunches launches = watched_launches();
  EXPECT_TRUE(launches.accepted.empty());
  EXPECT_EQ(launches.error_name, "hipErrorInvalidConfiguration");
  EXPECT_THAT(launches.refusal, HasSubstr("gfx942, 8388608 blocks of 512 threads"));
}

TEST_F(LaunchWatch, SoDoesCodeThatLooksUpTheRuntimesFunctions) {
  watch_launches({.limits = "gfx942", .runtime = ""});
  launch(1U << 23, 512);
  void* function = dlsym(RTLD_DEFAULT, vendor::symbols().get_last_error);
  EXPECT_EQ(reinterpret_cast<hipError_t (*)()>(function)(), kInvalidConfiguration);
}

TEST_F(LaunchWatch, FollowsTheRuntimeProfile) {
  watch_launches({.limits = "gfx942", .runtime = "rocm6"});
  launch(1, 1025);
  EXPECT_EQ(watched_launches().error_name, "hipErrorInvalidValue");
}

TEST_F(LaunchWatch, StartsAfreshAndRecordsWhatItLetsThrough) {
  watch_launches({.limits = "gfx942", .runtime = ""});
  launch(1U << 23, 512);
  watch_launches({});
  EXPECT_NE(probe.peek_at_last_error(), kInvalidConfiguration);
  launch(3, 64);
  EXPECT_EQ(watched_launches().refusal, "");
  EXPECT_THAT(watched_launches().accepted, ElementsAre(FieldsAre(3, 64, true)));
  EXPECT_THAT(recorded_launches(),
              ElementsAre(FieldsAre(HasSubstr("probe.so+0x"), emulator::Dim3{64, 1, 1}, 0)));
}

TEST_F(LaunchWatch, RejectsUnknownNames) {
  EXPECT_THROW(watch_launches({.limits = "gfx1", .runtime = ""}), std::invalid_argument);
  EXPECT_THROW(watch_launches({.limits = "", .runtime = "rocm1"}), std::invalid_argument);
}

TEST(CoveringGranules, SortsRoundsAndMerges) {
  const std::vector<ByteRange> ranges = {{950, 1},   {199, 2}, {0, 0},
                                         {300, 100}, {110, 5}, {600, 0}};
  EXPECT_THAT(covering_granules(ranges, 100),
              ElementsAre(FieldsAre(100, 300), FieldsAre(900, 100)));
}

TEST(CoveringGranules, KeepsTheEndOfARangeThatHoldsAnother) {
  const std::vector<ByteRange> ranges = {{0, 500}, {100, 1}};
  EXPECT_THAT(covering_granules(ranges, 100), ElementsAre(FieldsAre(0, 500)));
}

}  // namespace
}  // namespace wavecheck::devices
