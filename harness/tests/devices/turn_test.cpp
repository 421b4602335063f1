#include "harness/devices/gpu/turn.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace wavecheck::devices {
namespace {

class Turns : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "turns-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder = pattern;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the tests have one thread.
    setenv("XDG_RUNTIME_DIR", folder.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::filesystem::path file_of(const std::string& hardware) const {
    return folder / ("wavecheck-" + std::to_string(geteuid()) + "-" + hardware + ".lock");
  }

  [[nodiscard]] bool is_free(const std::string& hardware) const {
    const int file = open(file_of(hardware).c_str(), O_RDONLY | O_CLOEXEC);
    EXPECT_GE(file, 0);
    const bool free = flock(file, LOCK_EX | LOCK_NB) == 0;
    close(file);
    return free;
  }

  std::filesystem::path folder;
};

TEST_F(Turns, ExcludeOthersFromOneGpuWhileTheyLive) {
  {
    const Turn turn("a");
    EXPECT_TRUE(turn.held());
    EXPECT_FALSE(is_free("a"));
    EXPECT_TRUE(Turn("b").held());
  }
  EXPECT_TRUE(is_free("a"));
}

TEST_F(Turns, FollowNoLink) {
  std::filesystem::create_symlink(folder / "target", file_of("a"));
  EXPECT_FALSE(Turn("a").held());
  EXPECT_FALSE(std::filesystem::exists(folder / "target"));
}

TEST_F(Turns, GoAheadWithoutAFolder) {
  std::filesystem::remove(folder);
  EXPECT_FALSE(Turn("a").held());
}

}  // namespace
}  // namespace wavecheck::devices
