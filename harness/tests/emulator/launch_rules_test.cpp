#include "harness/emulator/launch_rules.hpp"

#include <gtest/gtest.h>

namespace wavecheck::emulator {
namespace {

using enum LaunchError;

LaunchVerdict check(const LaunchRequest& request, const char* runtime = "",
                    const char* target = "gfx942") {
  return check_launch(request, *find_profile(target), *find_runtime_profile(runtime));
}

TEST(Profiles, AreFoundByName) {
  EXPECT_EQ(profiles().size(), 6);
  EXPECT_EQ(find_profile("gfx90a")->wave_size, 64);
  EXPECT_EQ(find_profile("gfx1151")->wave_size, 32);
  EXPECT_EQ(find_profile("gfx000"), nullptr);
  EXPECT_EQ(find_runtime_profile("")->name, "rocm7");
  EXPECT_EQ(find_runtime_profile("rocm5"), nullptr);
}

TEST(LaunchRules, AnAxisHoldsFewerThan2To32Threads) {
  EXPECT_TRUE(check({{8388607}, {512}}).accepted());
  EXPECT_TRUE(check({{4294967295}, {1}}).accepted());
  for (const char* runtime : {"rocm7", "rocm6"}) {
    const LaunchVerdict verdict = check({{1, 8388609}, {1, 512}}, runtime);
    EXPECT_EQ(verdict.error, kInvalidConfiguration);
    EXPECT_EQ(verdict.explanation,
              "8388609 blocks of 512 threads make 4294967808 threads on axis y, over the limit of "
              "4294967295");
  }
}

TEST(LaunchRules, TheProductOfTheAxesIsNotLimited) {
  EXPECT_TRUE(check({{4000000, 4000000, 4000000}, {1024}}).accepted());
}

TEST(LaunchRules, Rocm71WrapsAndReportsSuccess) {
  const LaunchVerdict verdict = check({{42949675}, {100}}, "rocm7.1");
  EXPECT_TRUE(verdict.accepted());
  EXPECT_EQ(verdict.threads, Dim3{204});
  EXPECT_EQ(verdict.grid, Dim3{3});
  EXPECT_TRUE(verdict.explanation.ends_with("rocm7.1 wraps the count to 204"));
  EXPECT_EQ(check({{8388608}, {512}}, "rocm7.1").error, kInvalidConfiguration);
}

TEST(LaunchRules, OnlyGfx12UnderRocm7LimitsYAndZ) {
  EXPECT_TRUE(check({{1, 65536}, {64}}, "rocm7", "gfx1201").accepted());
  EXPECT_EQ(check({{1, 65537}, {64}}, "rocm7", "gfx1201").error, kInvalidConfiguration);
  EXPECT_EQ(check({{1, 1, 65537}, {64}}, "rocm7.1", "gfx1201").error, kInvalidConfiguration);
  EXPECT_TRUE(check({{1, 65537}, {64}}, "rocm6", "gfx1201").accepted());
  EXPECT_TRUE(check({{1, 65537}, {64}}, "rocm7", "gfx1100").accepted());
}

TEST(LaunchRules, NoExtentIsZero) {
  EXPECT_EQ(check({{0}, {64}}).error, kInvalidConfiguration);
  EXPECT_EQ(check({{1}, {64, 1, 0}}).error, kInvalidConfiguration);
}

TEST(LaunchRules, BlockSize) {
  EXPECT_TRUE(check({{1}, {1, 1, 1024}}).accepted());
  EXPECT_EQ(check({{1}, {33, 32}}).error, kInvalidConfiguration);
  EXPECT_EQ(check({{1}, {33, 32}}, "rocm6").error, kInvalidValue);
  EXPECT_EQ(check({.grid = {1}, .block = {257}, .launch_bound = 256}).error, kLaunchFailure);
}

TEST(LaunchRules, SharedMemory) {
  EXPECT_TRUE(check({{1}, {64}, 65536}).accepted());
  EXPECT_EQ(check({{1}, {64}, 65537}).error, kInvalidValue);
  EXPECT_EQ(check({{1}, {64}, 65536, 4}).error, kOutOfMemory);
  EXPECT_TRUE(check({{1}, {64}, 163840}, "", "gfx950").accepted());
}

TEST(LaunchRules, TheFirstRuleThatFailsDecides) {
  EXPECT_EQ(check({{0}, {2048}, 70000}).error, kInvalidConfiguration);
  EXPECT_EQ(check({{1}, {2048}, 70000}).error, kInvalidValue);
  EXPECT_EQ(check({{1}, {512}, 65536, 4, 256}).error, kLaunchFailure);
}

}  // namespace
}  // namespace wavecheck::emulator
