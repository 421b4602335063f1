#include "harness/cli/shard_choice.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "harness/base/errors.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
/// "I/N", or the complaint, under these words of the form NAME=VALUE.
std::string chosen(const std::string& settings) {
  std::istringstream unwanted(kShardVariables);
  for (std::string name; unwanted >> name;) unsetenv(name.c_str());
  std::vector<std::string> names;
  std::istringstream words(settings);
  for (std::string word; words >> word;) {
    names.push_back(word.substr(0, word.find('=')));
    setenv(names.back().c_str(), word.substr(word.find('=') + 1).c_str(), 1);
  }
  std::string answer;
  try {
    const Shard shard = shard_from_environment().shard;
    answer = fmt::format("{}/{}", shard.index, shard.count);
  } catch (const UsageError& error) {
    answer = error.what();
  }
  for (const std::string& name : names) unsetenv(name.c_str());
  return answer;
}
// NOLINTEND(concurrency-mt-unsafe)

/// As Slurm 22.05 sets them. A list has the step 1, however it is spaced.
std::string task(int id, int first, int last, int count, int step = 1) {
  return fmt::format("{0}ID={1} {0}MIN={2} {0}MAX={3} {0}COUNT={4} {0}STEP={5} ",
                     "SLURM_ARRAY_TASK_", id, first, last, count, step);
}

TEST(ShardChoice, ASlurmTaskTakesItsPlaceInTheRange) {
  EXPECT_EQ(chosen(task(0, 0, 3, 4)), "1/4");
  EXPECT_EQ(chosen(task(4, 1, 4, 4)), "4/4");
  EXPECT_EQ(chosen(task(14, 10, 16, 4, 2)), "3/4");
  EXPECT_EQ(chosen(task(0, 0, 3, 4) + "WAVECHECK_SHARDS=4"), "1/4");
  for (const int id : {1, 3, 7}) EXPECT_THAT(chosen(task(id, 1, 7, 3)), HasSubstr("--array=1-3"));
}

TEST(ShardChoice, SomeShardsCanBeSubmittedAgain) {
  EXPECT_EQ(chosen(task(3, 3, 3, 1) + "WAVECHECK_SHARDS=4"), "3/4");
  EXPECT_EQ(chosen(task(7, 1, 7, 3) + "WAVECHECK_SHARDS=8"), "7/8");
  EXPECT_THAT(chosen(task(0, 0, 0, 1) + "WAVECHECK_SHARDS=4"), HasSubstr("from 1 to 4"));
}

TEST(ShardChoice, KubernetesAndGoogleTestCountFromZero) {
  EXPECT_EQ(chosen("JOB_COMPLETION_INDEX=0 WAVECHECK_SHARDS=3"), "1/3");
  EXPECT_EQ(chosen("GTEST_SHARD_INDEX=2 GTEST_TOTAL_SHARDS=3"), "3/3");
  EXPECT_EQ(chosen("JOB_COMPLETION_INDEX= WAVECHECK_SHARDS=3"), "1/1");
  EXPECT_THAT(chosen("JOB_COMPLETION_INDEX=1"), HasSubstr("WAVECHECK_SHARDS is not"));
  EXPECT_THAT(chosen("GTEST_TOTAL_SHARDS=3"), HasSubstr("GTEST_SHARD_INDEX is not"));
  EXPECT_THAT(chosen("GTEST_SHARD_INDEX=3 GTEST_TOTAL_SHARDS=3"), HasSubstr("from 0 to 2"));
  EXPECT_THAT(chosen("JOB_COMPLETION_INDEX=-1 WAVECHECK_SHARDS=3"), HasSubstr("not '-1'"));
}

TEST(ShardChoice, TwoSourcesMustAgree) {
  EXPECT_EQ(chosen(task(2, 1, 4, 4) + "GTEST_SHARD_INDEX=1 GTEST_TOTAL_SHARDS=4"), "2/4");
  EXPECT_THAT(chosen(task(2, 1, 4, 4) + "GTEST_SHARD_INDEX=2 GTEST_TOTAL_SHARDS=4"),
              HasSubstr("names shard 2/4, but GTEST_SHARD_INDEX=2"));
}

TEST_F(Program, TakesItsShardFromTheEnvironmentUnlessGivenOne) {
  const std::string command =
      "GTEST_SHARD_INDEX=1 GTEST_TOTAL_SHARDS=4 GTEST_SHARD_STATUS_FILE=heeded ./wavecheck run "
      "--op roll --property launch --no-fixtures --seed 1 --cases 4 --model-cases 0 --jobs 1 --out "
      "out --device " +
      device();
  EXPECT_EQ(shell(command).report["summary"]["cases"], 1);
  EXPECT_TRUE(std::filesystem::exists(scratch / "heeded"));
  EXPECT_EQ(shell(command + " --shard 1/2").report["summary"]["cases"], 2);
}

}  // namespace
}  // namespace wavecheck
