// Shards, merges, resumed runs, kept findings and waivers.
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using testing::Not;

class Nightly : public Program {
 protected:
  static std::string faulty(const std::string& fault, const std::string& op) {
    return " --target fault:" + fault + " --op " + op + " --seed 1 --device " + device() + " ";
  }
  /// What does not depend on how a run was carried out.
  static nlohmann::json verdicts(const nlohmann::json& report) {
    return {report.at("summary"), report.at("results"), report.at("findings")};
  }
  void expect_refusal(const std::string& arguments, const std::string& words) {
    const Ended ended = shell("./wavecheck " + arguments);
    EXPECT_EQ(ended.status, 2) << arguments;
    EXPECT_THAT(ended.err, HasSubstr(words));
  }
};

TEST_F(Nightly, FourShardsMergedEqualTheWholeRun) {
  for (const std::string& options :
       {faulty("rope-expanded-grad", "rope_cached") + "--cases 40 --model-cases 0",
        faulty("roll-flat-backward", "roll") + "--cases 30 --model-cases 0"}) {
    const Ended whole = run(options);
    ASSERT_EQ(whole.status, 1) << whole.err;
    const Ended merged =
        shell("for i in 1 2 3 4; do ./wavecheck run --jobs 1 --shard $i/4 --out s$i" + options +
              " >log; done; ./wavecheck merge s3 s1 s4 s2 --out out");
    EXPECT_EQ(merged.status, 1) << merged.err;
    EXPECT_EQ(verdicts(merged.report), verdicts(whole.report));
    const std::string tensors = merged.report["findings"][0]["evidence"]["file"];
    EXPECT_THAT(scratch.read("out/" + tensors), HasSubstr("data_offsets"));
  }
}

TEST_F(Nightly, MergeNamesWhatIsWrongWithItsShards) {
  const std::string start =
      "./wavecheck run --op rope --cases 3 --model-cases 0 --jobs 1 --device " + device();
  shell(start + " --seed 1 --shard 1/3 --out a; " + start + " --seed 1 --shard 2/3 --out b; " +
        start + " --seed 2 --shard 3/3 --out c; cp -r a twin; mkdir empty");
  expect_refusal("merge a --out out", "shards 2/3, 3/3 are missing");
  expect_refusal("merge a b twin --out out", "'twin' (shard 1/3) repeats 'a' (shard 1/3)");
  expect_refusal("merge a b c --out out",
                 "'c' (shard 3/3) is not of the same run as 'a' (shard 1/3): the seed is 2, not 1");
  expect_refusal("merge a empty --out out", "'empty' is not a run's folder");
  expect_refusal("merge a b --out b", "--out is the folder of 'b'");
  shell(R"(cp -r b rebuilt; sed -i 's/"name":"PyTorch","version":"/&9/' rebuilt/journal.jsonl)");
  expect_refusal("merge a rebuilt --out out", "PyTorch: ");

  const Ended cut =
      shell(start + " --seed 1 --shard 3/3 --out c >log; sed -i '$d' c/journal.jsonl; " +
            "./wavecheck merge a b c --out out");
  EXPECT_EQ(cut.status, 3);
  EXPECT_THAT(cut.out, HasSubstr("'c' (shard 3/3) is incomplete"));
}

TEST_F(Nightly, AResumedRunEqualsAnUndisturbedOne) {
  const std::string options = faulty("rope-last-stride", "rope") + "--cases 30 --model-cases 0";
  const Ended whole = shell("./wavecheck run --out out --resume" + options + "; cp -r out cut");
  ASSERT_GT(whole.report["findings"].size(), 0) << whole.err;
  const Ended cut = shell(
      "sed -i '20,$d' cut/journal.jsonl; printf '[17,0,' >>cut/journal.jsonl; ./wavecheck report "
      "cut");
  EXPECT_EQ(cut.status, 3);
  EXPECT_THAT(cut.out, HasSubstr("was killed"));

  expect_refusal("run --resume cut --seed 2", "the seed is 2, not 1");
  expect_refusal("run --resume cut --op curope", "rope on " + device() + " is missing");
  EXPECT_THAT(shell("WAVECHECK_SHARDS=2 JOB_COMPLETION_INDEX=1 ./wavecheck run --resume cut").err,
              HasSubstr("the number of shards is 2, not 1"));
  expect_refusal("run --resume nowhere", "there is no folder 'nowhere'");
  const Ended resumed = shell("mv cut out; ./wavecheck run --resume out");
  EXPECT_EQ(resumed.status, 1) << resumed.err;
  EXPECT_THAT(resumed.out, HasSubstr("resuming, with"));
  EXPECT_EQ(verdicts(resumed.report), verdicts(whole.report));
}

TEST_F(Nightly, AnotherBuildCannotCompleteARun) {
  shell("./wavecheck run --op rope --cases 1 --model-cases 0 --out old --device " + device() +
        R"(; sed -i 's/"name":"PyTorch","version":"/&9/' old/journal.jsonl)");
  expect_refusal("run --resume old", "cannot resume the run in 'old': PyTorch: 9");
}

TEST_F(Nightly, TwoRunsCannotShareAFolder) {
  const Ended ended = shell("mkdir busy; flock busy ./wavecheck run --out busy");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.err, HasSubstr("another wavecheck is writing to 'busy'"));
}

TEST_F(Nightly, AKeptFindingRunsFirstOnLaterNights) {
  const std::string options =
      faulty("rope-last-stride", "rope") + "--keep kept --model-cases 0 --cases ";
  EXPECT_THAT(run(options + "20").out, HasSubstr("findings added to kept"));
  const Ended later = run(options + "0");
  EXPECT_EQ(later.status, 1);
  EXPECT_THAT(later.out, HasSubstr("saved cases that fail: kept/rope-"));
  EXPECT_THAT(later.out, Not(HasSubstr("findings added")));
  EXPECT_EQ(run("--op rope --keep kept --cases 0 --device " + device()).status, 0);
}

TEST_F(Nightly, AWaiverCoversOnlyTheCasesThatItNames) {
  const auto run_with = [&](const std::string& lines) {
    scratch.write("w.toml", "[[waiver]]\nop = 'rope_cached'\nreason = 'known'\n" + lines);
    return run(faulty("rope-expanded-grad", "rope_cached") +
               "--cases 30 --model-cases 0 --shrink-budget 0 --waivers w.toml");
  };
  const Ended all = run_with("when = 'grad is not dense'");
  EXPECT_EQ(all.status, 0) << all.out << all.err;
  EXPECT_GT(all.report["summary"]["failed"], 0);
  EXPECT_EQ(all.report["summary"]["waived"], all.report["summary"]["failed"]);

  const Ended some = run_with("when = 't is bf16'");
  EXPECT_EQ(some.status, 1);
  EXPECT_GT(some.report["summary"]["waived"], 0);
  EXPECT_THAT(run_with("expires = 2001-01-01").out, HasSubstr("waiver expired on 2001-01-01"));
  EXPECT_THAT(run_with("property = 'reference'").out, HasSubstr("waiver no longer needed"));
  EXPECT_THAT(run_with("when = 'grod is dense'").err, HasSubstr("did you mean 'grad'"));
}

TEST_F(Nightly, AShortNightPassesOverFullCasesAndReachesEveryOperator) {
  const Ended ended =
      run("--tier nightly --time 1 --op roll --op rope --property launch --device " + device());
  EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
  EXPECT_THAT(ended.out, testing::StartsWith("seed " + ended.report["seed"].dump() + " "));
  EXPECT_THAT(ended.out, HasSubstr("skipped 1 case: a full case needs a --time of 1800"));
  for (const auto& result : ended.report["results"]) EXPECT_GT(result["cases"], result["saved"]);
}

}  // namespace
}  // namespace wavecheck
