#include <fmt/format.h>

#include "harness/results/compare/comparison.hpp"
#include "harness/tests/results/compare/made_run.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;
using Fate = FailureGroup::Fate;
using Call = TimedPass::Call;
using Lines = std::vector<std::string>;

/// Each as "FATE KIND CASES".
Lines groups_of(const RunComparison& comparison) {
  const Lines fates{"new", "waived", "fixed", "unchanged", "borderline"};
  Lines lines;
  for (const FailureGroup& group : comparison.failures) {
    lines.push_back(fmt::format("{} {} {}", fates.at(static_cast<std::size_t>(group.fate)),
                                group.kind, group.cases));
  }
  return lines;
}

/// Each as "WHAT (WHY) HAD_FAILED/CASES".
Lines losses_of(const RunComparison& comparison) {
  Lines lines;
  for (const Loss& loss : comparison.losses)
    lines.push_back(
        fmt::format("{} ({}) {}/{}", loss.what, loss.reason, loss.had_failed, loss.cases));
  return lines;
}

const Verdict kWrong = failing("reference", "mismatch");

TEST(Compare, ARunAgainstItselfPassesWithAWarning) {
  const std::vector verdicts{passing(), kWrong, skipping("no"), timed({1, 1.05})};
  const RunComparison comparison = compared(verdicts, verdicts);
  EXPECT_FALSE(comparison.has_regression());
  EXPECT_EQ(comparison.common, 4);
  EXPECT_THAT(groups_of(comparison), ElementsAre("unchanged mismatch 1"));
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("nothing differed")));
}

TEST(Compare, ANewFaultShowsBesideAnOldOneOfItsKind) {
  const MadeRun before({kWrong, passing(), passing(), kWrong});
  MadeRun after({failing("reference", "mismatch", "other words"),
                 failing("reference", "mismatch", "first"), kWrong, passing()});
  const Finding old_fault = after.shrink(0);
  const RunComparison comparison = compared(before, after);
  EXPECT_TRUE(comparison.has_regression());
  ASSERT_THAT(groups_of(comparison),
              ElementsAre("new mismatch 2", "unchanged mismatch 1", "fixed mismatch 1"));
  const FailureGroup& added = comparison.failures[0];
  EXPECT_EQ(added.message, "first");
  EXPECT_EQ(added.before, (Tally{{"passed", 2}}));
  EXPECT_THAT(added.replay,
              EndsWith(after.name_of_case(1) + " --target torch --device cpu --shrink"));
  EXPECT_EQ(comparison.failures[1].replay, replay_command(after.run.report, old_fault));
  EXPECT_THAT(comparison.losses, IsEmpty());
}

TEST(Compare, AFailureInTheOtherPassIsNew) {
  const Verdict forward = failing("launch", "exception");
  Verdict backward = forward;
  backward.pass = Pass::backward;
  const RunComparison comparison = compared({backward}, {forward});
  ASSERT_THAT(groups_of(comparison), ElementsAre("new exception 1"));
  EXPECT_EQ(comparison.failures[0].before,
            (Tally{{"failed launch (exception) in the other pass", 1}}));
}

TEST(Compare, ANewFailureSaysWhatItsCaseDidBefore) {
  const RunComparison comparison =
      compared({failing("layout", "layout-dependent"), skipping("no"), passing({"memory"})},
               {kWrong, kWrong, kWrong, kWrong});
  ASSERT_THAT(groups_of(comparison), ElementsAre("new mismatch 4"));
  EXPECT_EQ(comparison.failures[0].before, (Tally{{"failed layout (layout-dependent)", 1},
                                                  {"skipped", 1},
                                                  {"not checked for reference", 1},
                                                  {"not in the run", 1}}));
  EXPECT_THAT(comparison.losses, IsEmpty());
}

TEST(Compare, AFixMayUncoverALaterFailure) {
  Verdict later = failing("gradient", "gradient", "off", Pass::backward);
  later.properties["reference"] = Outcome::passed;
  EXPECT_THAT(groups_of(compared({kWrong}, {later})),
              ElementsAre("new gradient 1", "fixed mismatch 1"));
}

TEST(Compare, AFlakyFindingIsMarkedAndStillCounts) {
  MadeRun after({kWrong});
  after.shrink(0).flaky = true;
  const RunComparison comparison = compared(MadeRun({passing()}), after);
  EXPECT_TRUE(comparison.has_regression());
  EXPECT_THAT(comparison_text(comparison), HasSubstr("1 case, flaky"));
}

TEST(Compare, AFailureThatIsNoLongerLookedForIsNotFixed) {
  const Verdict backward = failing("memory", "out-of-bounds", "off", Pass::backward);
  Verdict declined = passing();
  declined.left_out = {"memory"};
  declined.left_out_because = "declined";
  Verdict unsure = passing();
  unsure.properties["reference"] = unsure.outcome = Outcome::inconclusive;
  const RunComparison comparison =
      compared({kWrong, kWrong, backward, backward, kWrong, kWrong},
               {skipping("no bf16"), passing({"memory"}), passing({"memory"}), declined, unsure});
  EXPECT_THAT(comparison.failures, IsEmpty());
  EXPECT_THAT(
      losses_of(comparison),
      UnorderedElementsAre(
          "skipped (no bf16) 1/1",
          "did not run: reference (it does not apply to the new target or device) 1/1",
          "did not run: gradient, memory (it does not apply to the new target or device) 1/1",
          "did not run: memory (declined) 1/1",
          "inconclusive: reference (it could not tell right from wrong) 1/1",
          "missing (the new run lacks these cases) 1/1"));
  EXPECT_THAT(groups_of(compared({backward}, {passing()})), ElementsAre("fixed out-of-bounds 1"));
}

TEST(Compare, LostCoverageIsARegressionAndGainedCoverageIsNot) {
  MadeRun before({passing(), skipping("no")});
  before.add("rope", "cpu", {passing(), passing(), skipping("no")});
  MadeRun after({passing({"reference"}), passing({"reference"})});
  after.run.plan.properties = {"reference"};
  const RunComparison comparison = compared(before, after);
  EXPECT_TRUE(comparison.has_regression());
  EXPECT_THAT(losses_of(comparison),
              ElementsAre("missing (the new run lacks this operator) 0/2",
                          "did not run: gradient, memory (not selected) 0/1"));
  EXPECT_EQ(comparison.losses[0].first, before.name_of_case(2));
  EXPECT_FALSE(compared({passing({"reference"}), skipping("no")}, {passing(), passing(), passing()})
                   .has_regression());
}

TEST(Compare, SavedCasesMatchByTheirContents) {
  const auto with_files = [](const std::vector<Verdict>& verdicts, std::vector<PlannedCase> files) {
    MadeRun made(verdicts);
    made.run.plan.saved = std::move(files);
    for (Entry& entry : made.entries) entry.task.seed.reset();
    return made;
  };
  const RunComparison comparison =
      compared(with_files({kWrong, passing(), passing()}, {{"a", 7}, {"b", 8}, {"twin", 8}}),
               with_files({passing(), kWrong}, {{"moved/b", 8}, {"moved/a", 7}}));
  EXPECT_THAT(groups_of(comparison), ElementsAre("unchanged mismatch 1"));
  EXPECT_THAT(comparison.losses, IsEmpty());
}

TEST(Compare, DevicesPairByNameOrAsTheOnlyOnes) {
  MadeRun before({timed({1})}, "cuda");
  MadeRun after({timed({1})}, "amd");
  after.run.report.devices[0].product = "Other";
  const RunComparison comparison = compared(before, after);
  EXPECT_THAT(comparison.differences,
              ElementsAre("device: cuda (Product, HIP 7.0) -> amd (Other, HIP 7.0)"));
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("different products")));

  before.add("roll", "cpu", {passing()});
  after.add("roll", "cpu", {passing()});
  const RunComparison partly = compared(before, after);
  EXPECT_THAT(losses_of(partly), ElementsAre("missing (the new run lacks this device) 0/1"));
  EXPECT_THAT(partly.warnings, Contains("only the new run has the device amd"));
}

TEST(Compare, ItSaysWhatDifferedBetweenTheBuilds) {
  MadeRun before({passing()});
  MadeRun after({passing()});
  before.run.plan.setup.target = "old/mine.py";
  after.run.plan.setup.target = "new/mine.py";
  before.run.report.build =
      after.run.report.build = {{{"apex", "1.9"}}, "", {{"target", "", "ab"}}};
  EXPECT_THAT(compared(before, after).warnings, ElementsAre(HasSubstr("nothing differed")));

  after.run.plan.setup.limits = "gfx942";
  after.run.report.build.components[0] = {"apex", "1.10", "0123456-dirty"};
  const RunComparison comparison = compared(before, after);
  EXPECT_THAT(comparison.differences,
              ElementsAre("--target: old/mine.py -> new/mine.py", "--limits: not given -> gfx942",
                          "apex: 1.9 -> 1.10 (0123456-dirty)"));
  EXPECT_THAT(comparison.warnings, IsEmpty());
}

TEST(Compare, ASlowdownNeedsItsWholeSpreadPastTheThreshold) {
  const auto call = [](const std::vector<double>& rounds, double threshold = 0.1) {
    const RunComparison comparison =
        compared({timed({1, 1.02, 1.01})}, {timed(rounds)}, {threshold});
    EXPECT_EQ(comparison.has_regression(), comparison.timings.at(0).call == Call::slower);
    return comparison.timings.at(0).call;
  };
  EXPECT_EQ(call({1.2, 1.22, 1.21}), Call::slower);
  EXPECT_EQ(call({1.2, 1.22, 1.21}, 0.25), Call::level);
  EXPECT_EQ(call({1.1, 2, 2}), Call::noisy);
  EXPECT_EQ(call({0.5, 0.6}), Call::faster);

  const TimedPass pass = compared({timed({1, 4, 2})}, {timed({8, 6, 3, 4})}).timings.at(0);
  EXPECT_EQ(std::tuple(pass.ratio(), pass.low, pass.high), std::tuple(2.5, 0.75, 8.0));
}

TEST(Compare, RoundsThatAgreeByLuckOnANoisyMachineRaiseNoAlarm) {
  const auto beside = [](const Verdict& other, double slowdown) {
    return compared({timed({1, 1}), other, other}, {timed({slowdown, slowdown}), other, other});
  };
  const Verdict noisy = timed({1, 1.2, 1.5});
  EXPECT_TRUE(beside(timed({1, 1.01, 1.02}), 1.2).has_regression());
  EXPECT_FALSE(beside(noisy, 1.5).has_regression());
  EXPECT_THAT(beside(noisy, 1.5).warnings, Contains(HasSubstr("too noisy to call")));
  EXPECT_TRUE(beside(noisy, 2).has_regression());
  EXPECT_TRUE(beside(noisy, 1.5).is_undecided());
  EXPECT_FALSE(beside(noisy, 1.1).is_undecided());

  // One wild pass discounts the others only where most are unsteady.
  const auto with_wild = [](const Verdict& usual) {
    return compared({timed({1, 1}), usual, usual, usual, timed({1, 3})},
                    {timed({2, 2}), usual, usual, usual, timed({1, 3})});
  };
  EXPECT_FALSE(with_wild(noisy).has_regression());
  EXPECT_TRUE(with_wild(timed({1, 1.02})).has_regression());
}

TEST(Compare, AMachineThatHasSlowedDownIsNoSlowdownOfTheTarget) {
  const auto call = [](double seconds, const std::vector<double>& yardsticks) {
    Verdict before = timed({1, 1});
    Verdict after = timed({seconds, seconds});
    before.costs.at(0).yardsticks = {1, 2};
    after.costs.at(0).yardsticks = yardsticks;
    return compared({before}, {after}).timings.at(0).call;
  };
  EXPECT_EQ(call(1.5, {1, 2}), Call::slower);
  EXPECT_EQ(call(1.5, {1, 3}), Call::noisy);
  EXPECT_EQ(call(2, {1, 3}), Call::slower);
  EXPECT_EQ(call(1, {0.5, 2}), Call::noisy) << "A quicker machine may hide a slowdown";
  EXPECT_EQ(call(1.5, {}), Call::slower);
}

TEST(Compare, AModelIsNotHeldAgainstAClock) {
  EXPECT_THAT(comparison_text(compared({timed({1}, true)}, {timed({9})})),
              HasSubstr("No timings were compared"));
  EXPECT_THAT(comparison_text(compared({timed({1}, true)}, {timed({9}, true)})),
              HasSubstr("All are modelled"));
}

TEST(Compare, ACliffThatFlipsMustHaveMoved) {
  const auto with_ratio = [](double ratio, bool modelled = false) {
    const bool is_cliff = ratio >= kCliff || ratio <= 1 / kCliff;
    Verdict verdict = is_cliff ? failing("perf", "cliff") : passing({"perf"});
    verdict.costs = {{Pass::forward, "", modelled, {1}, {{"a", 1, 1}, {"b", 1, ratio}}}};
    return std::vector{verdict};
  };
  EXPECT_THAT(groups_of(compared(with_ratio(3.7), with_ratio(4.2))),
              ElementsAre("borderline cliff 1"));
  EXPECT_THAT(groups_of(compared(with_ratio(0.24), with_ratio(0.27))),
              ElementsAre("borderline cliff 1"));
  EXPECT_FALSE(compared(with_ratio(3.7), with_ratio(4.2)).has_regression());
  EXPECT_THAT(groups_of(compared(with_ratio(3), with_ratio(4.2))), ElementsAre("new cliff 1"));
  EXPECT_THAT(groups_of(compared(with_ratio(4.2), with_ratio(3))), ElementsAre("fixed cliff 1"));
  EXPECT_THAT(groups_of(compared(with_ratio(3.7, true), with_ratio(4.2, true))),
              ElementsAre("new cliff 1"));
}

TEST(Compare, AWaiverAcceptsANewFailureUntilItExpires) {
  const MadeRun before({passing(), passing()});
  MadeRun after({kWrong, failing("memory", "out-of-bounds")});
  after.run.plan.waivers = {{.kinds = {"mismatch"}, .reason = "known", .source = "a:1"}};
  CompareOptions options{.waivers = {{.properties = {"memory"}, .expires = "2030-01-31"},
                                     {.ops = {"rope"}, .source = "b:9"}},
                         .day = "2030-01-31"};
  const RunComparison in_time = compared(before, after, options);
  EXPECT_FALSE(in_time.has_regression());
  EXPECT_THAT(groups_of(in_time), ElementsAre("waived out-of-bounds 1", "waived mismatch 1"));
  ASSERT_EQ(in_time.stale_waivers.size(), 1);
  EXPECT_EQ(in_time.stale_waivers[0].waiver.source, "b:9");

  options.day = "2030-02-01";
  const RunComparison late = compared(before, after, options);
  EXPECT_THAT(groups_of(late), ElementsAre("new out-of-bounds 1", "waived mismatch 1"));
  EXPECT_THAT(comparison_text(late), testing::ContainsRegex("expired after 2030-01-31 +1\n"));
}

TEST(Compare, AFullCaseThatTheTargetDeclinesIsCoverageAndNoFailure) {
  const Verdict declined{.kind = kSkippedKind, .message = "too large"};
  MadeRun after({declined, declined, declined, passing()});
  after.run.plan.waivers = {{.kinds = {kSkippedKind}}};
  const RunComparison comparison =
      compared(MadeRun({passing(), kWrong, declined, declined}), after);
  EXPECT_THAT(groups_of(comparison), ElementsAre("waived skipped 1"));
  EXPECT_THAT(losses_of(comparison), ElementsAre("skipped (too large) 1/1"));
}

TEST(Compare, ItRefusesWhatItCannotJudge) {
  const MadeRun whole({passing()});
  const auto is_unavailable = [](const std::string& words) {
    return testing::ThrowsMessage<Unavailable>(HasSubstr(words));
  };
  MadeRun other({kWrong});
  other.shrink(0);
  other.run.report.stopped = "it was killed";
  EXPECT_THAT([&] { compared(whole, other); }, is_unavailable("new is incomplete: it was killed"));
  other.run.report.stopped = "";
  other.run.report.shard = {2, 4};
  EXPECT_THAT([&] { compared(other, whole); }, is_unavailable("old is only shard 2/4"));
  other.run.report.shard = {};
  ++other.run.plan.generator;
  EXPECT_THAT([&] { compared(whole, other); }, refuses_with("generators"));
  --other.run.plan.generator;
  other.run.plan.lanes[0].op = "rope";
  EXPECT_THAT([&] { compared(whole, other); }, refuses_with("no case in common"));
}

TEST(Compare, MarkdownIsShortAndHoldsNoMarkupOfOthers) {
  const std::string markup = "<script>|[a](b)\x1b" + std::string(5000, '*');
  MadeRun before({passing()});
  MadeRun after({passing()});
  after.run.report.target = after.run.plan.setup.target = "<b>.py";
  for (int i = 0; i < 200; ++i) {
    const std::string op = fmt::format("op{}", i);
    before.add(op, "cpu", {passing(), passing(), kWrong, kWrong, timed({1}), timed({9})});
    after.add(op, "cpu",
              {failing("reference", "mismatch", markup), skipping(markup), passing(), kWrong,
               timed({9}), timed({1})});
  }
  const RunComparison comparison = compared(before, after);
  const std::string markdown = comparison_markdown(comparison, "wavecheck compare a b");
  EXPECT_LT(markdown.size(), 25'000);
  EXPECT_THAT(markdown, HasSubstr("**REGRESSION**: 1201 cases in common; findings: 200 new"));
  EXPECT_THAT(markdown, HasSubstr("And 188 more."));
  for (const char* raw : {" <script>", "|[a]", "**\x1b", "| <b>", "******"})
    EXPECT_THAT(markdown, Not(HasSubstr(raw)));
  EXPECT_THAT(comparison_text(comparison), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace wavecheck
