// The search for thresholds, however a run is carried out.
#include "harness/devices/catalog.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Thresholds : public Program {
 protected:
  void SetUp() override {
    if (const auto reason = why_absent(parse_device("emu:gfx942"))) GTEST_SKIP() << *reason;
  }

  static nlohmann::json learnt(const nlohmann::json& report) {
    return {report.at("summary"), report.at("results"), report.at("findings"),
            report.at("dispatch")};
  }
};

TEST_F(Thresholds, AFaultBehindOneIsFoundWhateverTheJobsShardsAndInterruptions) {
  const std::string options =
      " --target fault:rope-tuned-window --op rope_cached --device emu:gfx942 --seed 1 --cases 0 "
      "--no-fixtures --searches 2 --shrink-budget 0 --property reference ";
  const Ended whole = run(options + "--jobs 2; status=$?; cp -r out cut; exit $status");
  ASSERT_EQ(whole.status, 1) << whole.out << whole.err;
  EXPECT_THAT(whole.out, HasSubstr("55999 and 56000"));
  const nlohmann::json& dispatch = whole.report["dispatch"];
  EXPECT_THAT(dispatch["unlaunched_kernels"], Not(Contains("rope_scalar_kernel<Fp32>")));
  const nlohmann::json& edge = dispatch["thresholds"][0];
  EXPECT_EQ(shell(edge["replay_below"]).status, 1);
  EXPECT_EQ(shell(edge["replay_above"]).status, 0);

  const Ended merged = shell("for i in 1 2; do ./wavecheck run --jobs 1 --shard $i/2 --out s$i" +
                             options + "; done; ./wavecheck merge s2 s1 --out out");
  EXPECT_EQ(learnt(merged.report), learnt(whole.report)) << merged.err;
  // The journal ends at the first of the first search's cases.
  const Ended resumed =
      shell(R"(sed -i '/^\[/q' cut/journal.jsonl; mv cut out; ./wavecheck run --resume out)");
  EXPECT_EQ(learnt(resumed.report), learnt(whole.report)) << resumed.err;
}

TEST_F(Thresholds, ACaseThatCrashesAProbeIsChecked) {
  const Ended ended = shell(
      "MISBEHAVE=crash ./wavecheck run --out out --op roll --device emu:gfx942 --seed 1 "
      "--cases 0 --no-fixtures --searches 1 --jobs 1 --shrink-budget 0 --property launch "
      "--target " +
      shell_word(MISBEHAVING_MODULE));
  EXPECT_EQ(ended.status, 1) << ended.out << ended.err;
  EXPECT_EQ(ended.report["findings"][0]["kind"], "crash");
  EXPECT_THAT(ended.out, HasSubstr("thresholds (a crash in a probe ended the search)"));
}

TEST_F(Thresholds, ACapLeavesNoRoomForASearch) {
  const Ended ended = run("--op roll --searches 1 --max-extent 9 --device emu:gfx942");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.err, HasSubstr("a search goes to large extents"));
}

}  // namespace
}  // namespace wavecheck
