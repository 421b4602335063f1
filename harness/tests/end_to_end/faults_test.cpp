// Planted faults are found, shrunk small and replayed.
#include "harness/base/text.hpp"
#include "harness/tests/end_to_end/program.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

struct Planted {
  std::string name;
  std::string op;
  std::string property;
  std::string cure;  ///< Empty if none is expected.
  std::string tensor;
  std::int64_t most_elements;  ///< In that tensor of the shrunk case.
};

void PrintTo(const Planted& fault, std::ostream* out) {
  *out << fault.name;
}

class Fault : public Program, public testing::WithParamInterface<Planted> {
 protected:
  static std::string target() {
    return "--no-fixtures --model-cases 0 --target fault:" + GetParam().name + amd_like();
  }
};

class EarlyFault : public Fault {};

// These are the first cases of the default run, so it finds whatever they find.
TEST_P(EarlyFault, IsCaughtForTwentyRunSeeds) {
  for (int seed = 1; seed <= 20; ++seed) {
    const std::string options =
        target() + "--cases 10 --jobs 1 --shrink-budget 0 --seed " + std::to_string(seed);
    // One operator's cases are among the family's, and far quicker.
    Ended ended = run(options + " --op " + GetParam().op);
    if (ended.status != 1) ended = run(options);
    EXPECT_EQ(ended.status, 1) << ended.out << ended.err;
  }
}

TEST_P(Fault, IsShrunkAndReplaysFromTokenSeedAndFile) {
  const Planted& fault = GetParam();
  const Ended found = run(target() + "--cases 30 --seed 1 --op " + fault.op);
  ASSERT_EQ(found.status, 1) << found.out << found.err;
  const auto& findings = found.report["findings"];
  const auto match = std::ranges::find(findings, fault.property, [](const auto& f) {
    return f["property"].template get<std::string>();
  });
  ASSERT_NE(match, findings.end()) << found.out;
  const auto& finding = *match;
  EXPECT_THAT(finding["passes_when"].dump(), HasSubstr(fault.cure));
  EXPECT_THAT(found.out, HasSubstr("replay: " + finding["replay"].get<std::string>()));
  const auto& tensors = finding["case"]["tensors"];
  EXPECT_LE(element_count(tensors[fault.tensor]["shape"]), fault.most_elements) << found.out;
  std::filesystem::rename(scratch / "out/cases", scratch / "kept");

  const std::string token = "./wavecheck replay " + finding["token"].get<std::string>();
  const Ended again = shell(token + " --out out");
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.out, HasSubstr("reproduced"));
  EXPECT_EQ(again.report["findings"][0]["message"], finding["message"]);

  const Ended mended = shell(token + " --target hip");
  EXPECT_EQ(mended.status, 0) << mended.out << mended.err;
  EXPECT_THAT(mended.out, HasSubstr("the target is hip, and was fault:" + fault.name));

  EXPECT_EQ(
      shell("$(sed -n 's/^  as first found: //p' <<'END' | head -n 1\n" + found.out + "END\n)")
          .status,
      1);
  EXPECT_EQ(shell("./wavecheck replay $(ls kept/* | head -n 1)").status, 1);
  EXPECT_EQ(run(target() + "--cases 0 --saved kept --op " + fault.op).status, 1);
  if (device() == "emu:gfx942") {
    EXPECT_THAT(shell(token + " --device emu:gfx1100").out, HasSubstr("reproduced"));
  }
}

const Planted kGridOverflow{"roll-grid-overflow",    "roll", "launch",
                            "the tensors are small", "x",    4294966785};
const Planted kLastStride{"rope-last-stride", "rope", "launch", "t is dense", "t", 4};
const Planted kExpandedGrad{"rope-expanded-grad", "rope_2d", "gradient", "grad is dense", "t", 8};

INSTANTIATE_TEST_SUITE_P(Planted, EarlyFault,
                         testing::Values(kGridOverflow, kLastStride, kExpandedGrad));
INSTANTIATE_TEST_SUITE_P(Planted, Fault,
                         testing::Values(kGridOverflow, kLastStride, kExpandedGrad,
                                         Planted{"attention-window-literal", "varlen_attention",
                                                 "reference", "", "q", 2},
                                         Planted{"attention-causal-dropped", "varlen_attention",
                                                 "reference", "window_right is -1", "q", 4},
                                         Planted{"attention-lse-layout", "varlen_attention",
                                                 "memory", "", "q", 1}));

// On a GPU this would be a timed test. The emulator's costs are exact.
TEST_F(Program, ACliffIsFoundAndReplaysAsAPairOfCases) {
  if (!device().starts_with("emu")) GTEST_SKIP() << "the default device has no cost model";
  const Ended found =
      run("--target fault:index-few-waves --property perf --cases 2 --seed 1 --shrink-budget 160 "
          "--device " +
          device());
  ASSERT_EQ(found.status, 1) << found.out << found.err;
  const auto& finding = found.report["findings"][0];
  EXPECT_EQ(finding["kind"], "cliff");
  EXPECT_THAT(finding["message"].get<std::string>(), HasSubstr("cost model"));
  EXPECT_EQ(finding["case"]["against"].size(), 1);
  const std::string token = "./wavecheck replay " + finding["token"].get<std::string>();
  EXPECT_EQ(shell(token + " --out out").report["findings"][0]["message"], finding["message"]);
  EXPECT_EQ(shell(token + " --target hip").status, 0);
  EXPECT_EQ(run("--target fault:index-few-waves --cases 30 --seed 1 --device " + device()).status,
            0);
}

TEST_F(Program, AWarningFailsARunOnlyOnRequest) {
  if (!device().starts_with("emu")) GTEST_SKIP() << "the default device has no checkers";
  const std::string options =
      "--no-fixtures --target fault:roll-input-alignment --cases 40 --model-cases 0 --seed 1 "
      "--shrink-budget 20 --device " +
      device();
  const Ended passed = run(options);
  ASSERT_EQ(passed.status, 0) << passed.out << passed.err;
  ASSERT_FALSE(passed.report["warnings"].empty());
  const auto& warning = passed.report["warnings"][0];
  const std::string replay = warning["replay"];
  EXPECT_EQ(warning["kind"], "misaligned");
  EXPECT_THAT(passed.out, HasSubstr("replay: " + replay));
  const Ended again = shell(replay);
  EXPECT_EQ(again.status, 0);
  EXPECT_THAT(again.out, HasSubstr(warning["message"].get<std::string>()));

  const Ended failed = run(options + " --fail-on-warnings");
  ASSERT_EQ(failed.status, 1) << failed.out << failed.err;
  const auto& finding = failed.report["findings"][0];
  EXPECT_EQ(finding["kind"], "misaligned");
  EXPECT_THAT(shell(finding["replay"].get<std::string>()).out, HasSubstr("reproduced"));
}

TEST_F(Program, AReplayIsNoPassUnlessThePropertyThatFailedRuns) {
  scratch.write(
      "a.json",
      R"({"format":1,"op":"roll","dims":{"n":[3]},"attributes":{"dims":[],"shifts":[1]},"found":{"property":"layout"}})");
  const Ended ended = shell("./wavecheck replay a.json");
  EXPECT_EQ(ended.status, 3);
  EXPECT_THAT(ended.out, HasSubstr("layout, which failed, was not checked"));
  EXPECT_EQ(shell("./wavecheck replay a.json --property reference").status, 0);
}

TEST_F(Program, TheSavedRollsLieOnBothSidesOfTheGridLimit) {
  const auto replay = [&](const std::string& file, const std::string& target) {
    return shell("./wavecheck replay " +
                 shell_word((Installation::here().fixtures / "regressions" / file).string()) +
                 amd_like() + "--target " + target);
  };
  EXPECT_EQ(replay("roll-grid-just-fits.json", "fault:roll-grid-overflow").status, 0);
  const Ended refused = replay("roll-grid-overflow.json", "fault:roll-grid-overflow");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.out, HasSubstr("launch-error"));
  EXPECT_EQ(replay("roll-grid-overflow.json", "hip").status, 0);
}

}  // namespace
}  // namespace wavecheck
