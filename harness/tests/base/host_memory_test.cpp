#include "harness/base/host_memory.hpp"

#include <gtest/gtest.h>

#include <cstdint>

#include "harness/tests/support/scratch.hpp"

namespace wavecheck {
namespace {

class MadeUpGroups : public testing::Test {
 protected:
  void process(const std::string& groups, const std::string& mounts) const {
    tree.write("proc/self/cgroup", groups);
    tree.write("proc/self/mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts);
  }
  void group(const std::string& folder, const std::string& file, const std::string& limit,
             const std::string& usage) const {
    tree.write("sys/fs/cgroup" + folder + "/" + file, limit + "\n");
    tree.write("sys/fs/cgroup" + folder + "/memory.stat", usage);
  }
  [[nodiscard]] ControlGroups found() const { return ControlGroups(tree / "."); }

  Scratch tree;
};

constexpr const char* kSecondVersion =
    "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 none rw\n";

TEST_F(MadeUpGroups, TheAncestorWithTheLeastRoomCounts) {
  process("0::/slurm/job_7/step_0/task_0\n", kSecondVersion);
  group("/slurm", "memory.max", "9000", "anon 8000\nfile 500\nshmem 300\n");
  group("/slurm/job_7", "memory.max", "4000", "anon 1000\nfile 2900\n");
  group("/slurm/job_7/step_0/task_0", "memory.max", "max", "anon 1000\n");
  group("/slurm/job_8", "memory.max", "10", "anon 0\n");
  const ControlGroups groups = found();
  EXPECT_EQ(groups.room(), 700);
  group("/slurm", "memory.max", "9000", "anon 1000\n");
  EXPECT_EQ(groups.room(), 3000);
  group("/slurm/job_7/step_0/task_0", "memory.max", "900", "anon 1000\n");
  EXPECT_EQ(groups.room(), 0);
}

TEST_F(MadeUpGroups, AContainerSeesItsOwnGroupAsTheRoot) {
  process("0::/\n", kSecondVersion);
  group("", "memory.max", "4000", "anon 1000\n");
  EXPECT_EQ(found().room(), 3000);
}

TEST_F(MadeUpGroups, TheFirstVersionBesideAnEmptySecond) {
  process("5:cpu,cpuacct:/other\n4:memory:/slurm/job:7\n0::/other\n",
          "31 22 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
          "32 22 0:28 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
  group("/memory", "memory.limit_in_bytes", "9223372036854771712", "total_rss 5000\n");
  group("/memory/other", "memory.limit_in_bytes", "10", "");
  EXPECT_EQ(found().room(), SIZE_MAX);
  group("/memory/slurm/job:7", "memory.limit_in_bytes", "4000",
        "rss 1\ntotal_cache 900\ntotal_rss 1000\ntotal_shmem 200\n");
  EXPECT_EQ(found().room(), 2800);
}

TEST_F(MadeUpGroups, AMountMayShowOnlyPartOfTheTree) {
  const std::string mount =
      "32 22 0:28 /pod\\134x2d1 /sys/fs/cgroup/my\\040memory ro - cgroup cgroup rw,memory\n";
  group("/my memory", "memory.limit_in_bytes", "4000", "total_rss 1000\n");
  process("4:memory:/pod\\x2d1/inner\n", mount);
  EXPECT_EQ(found().room(), 3000);
  process("4:memory:/pod\\x2d10\n", mount);
  EXPECT_EQ(found().room(), SIZE_MAX);
}

TEST_F(MadeUpGroups, NoneMeansNoLimit) {
  EXPECT_EQ(found().room(), SIZE_MAX);
}

}  // namespace
}  // namespace wavecheck
