#include "harness/case/build.hpp"

#include <gmock/gmock.h>

namespace wavecheck {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Build build_of(const std::string& commit, const std::string& file, const std::string& sha256) {
  return {.components = {{"wavecheck", "1", commit}}, .files = {{file, "", sha256}}};
}

TEST(Build, OurKernelsMayBeRebuiltOnlyFromOneCleanCommit) {
  const std::string ours = "target for cuda";
  EXPECT_THAT(conflicts(build_of("c", ours, "a"), build_of("c", ours, "b")), IsEmpty());
  EXPECT_THAT(differences(build_of("c", ours, "a"), build_of("c", ours, "b")),
              ElementsAre("target for cuda: sha256 a -> sha256 b"));
  EXPECT_THAT(conflicts(build_of("c", ours, "a"), build_of("d", ours, "b")),
              ElementsAre("wavecheck: 1 (c) -> 1 (d)"));
  for (const char* commit : {"c-dirty", ""})
    EXPECT_EQ(conflicts(build_of(commit, ours, "a"), build_of(commit, ours, "b")).size(), 1);
  EXPECT_EQ(conflicts(build_of("c", "target", "a"), build_of("c", "target", "b")).size(), 1);
}

TEST(Build, WhatOnlyOnePartLoadedIsNoConflict) {
  EXPECT_THAT(conflicts(build_of("c", "x.so", "a"), build_of("c", "y.so", "b")), IsEmpty());
  EXPECT_EQ(differences(build_of("c", "x.so", "a"), build_of("c", "y.so", "b")).size(), 2);
}

}  // namespace
}  // namespace wavecheck
