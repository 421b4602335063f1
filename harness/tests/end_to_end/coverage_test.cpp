// --coverage, however a run is carried out.
#include "harness/devices/catalog.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr const char* kRoll = " --op roll --seed 1 --device emu:gfx942 --no-fixtures ";

class Coverage : public Program {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(parse_device("emu:gfx942"))) GTEST_SKIP() << *reason;
  }
};

TEST_F(Coverage, JobsShardsKillsAndResumingChangeNothing) {
  const std::string options =
      kRoll + std::string("--cases 12 --model-cases 0 --coverage-at-least 99 ");
  const Ended whole = run(options + "--jobs 1; status=$?; cp -r out cut; exit $status");
  EXPECT_EQ(whole.status, 3) << whole.err;
  EXPECT_THAT(whole.out, HasSubstr("and --coverage-at-least is 99"));
  const nlohmann::json coverage = whole.report.at("block_coverage");
  EXPECT_GT(coverage["reached"], 0);
  EXPECT_THAT(coverage["unlaunched_kernels"], Contains("rope_scalar_kernel<Fp32>"));
  const std::string tracefile = scratch.read("out/coverage.info");
  EXPECT_THAT(tracefile, HasSubstr("SF:kernels/roll/gather.hpp\n"));

  const auto expect_the_same = [&](const std::string& command) {
    const Ended ended = shell(command);
    EXPECT_EQ(ended.status, 3) << command << ended.err;
    EXPECT_EQ(ended.report.at("block_coverage"), coverage) << command;
    EXPECT_EQ(scratch.read("out/coverage.info"), tracefile) << command;
    return ended.report;
  };
  // The run is held while its workers are killed, as soon as one has told of its blocks.
  const nlohmann::json killed = expect_the_same(
      "./wavecheck run --out out --jobs 2" + options +
      R"(& until grep -qs '^{"blocks"' out/journal.jsonl || ! kill -0 $!; do sleep 0.01; done; )"
      R"(kill -STOP $!; kill -KILL $(grep -ls "^PPid:.$!$" /proc/[0-9]*/status | cut -d/ -f3); )"
      "kill -CONT $!; wait $!");
  EXPECT_GT(killed["workers_killed"], 0);
  // A shard alone is not held to the percentage.
  expect_the_same("for i in 1 2; do ./wavecheck run --jobs 1 --shard $i/2 --out s$i" + options +
                  "|| exit; done; ./wavecheck merge s2 s1 --out out");
  expect_the_same("sed -i '10,$d' cut/journal.jsonl; mv cut out; ./wavecheck run --resume out");
}

TEST_F(Coverage, ItChangesNoVerdictAndLeavesNoFileToALaterRun) {
  const std::string options = kRoll + std::string("--cases 6 --model-cases 0 --jobs 1");
  const Ended counted = run(options + " --coverage; cp -r out first");
  EXPECT_THAT(counted.out, HasSubstr("kernels never launched: "));
  const Ended plain = shell("mv first out; ./wavecheck run --out out" + options);
  EXPECT_EQ(plain.report.at("results"), counted.report.at("results"));
  EXPECT_EQ(counted.report["status"], "passed");
  EXPECT_FALSE(plain.report.contains("block_coverage"));
  EXPECT_EQ(scratch.read("out/coverage.info"), "");
  EXPECT_THAT(scratch.read("out/earlier-1/coverage.info"), HasSubstr("end_of_record"));
}

TEST_F(Coverage, ATimedCaseReachesNothing) {
  const Ended ended =
      run(kRoll + std::string("--cases 1 --model-cases 0 --jobs 1 --property perf --coverage"));
  EXPECT_EQ(ended.report["summary"]["passed"], 1) << ended.out << ended.err;
  EXPECT_EQ(ended.report["block_coverage"]["reached"], 0);
  EXPECT_GT(ended.report["block_coverage"]["blocks"], 0);
}

TEST_F(Coverage, WrongCallsAreRefused) {
  for (const auto& [options, words] :
       {std::pair{"--coverage --target torch --device cpu", "measured on emulated devices"},
        {"--coverage-at-least 101", "a number from 0 to 100"}}) {
    const Ended ended = run(options);
    EXPECT_EQ(ended.status, 2) << options;
    EXPECT_THAT(ended.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace wavecheck
