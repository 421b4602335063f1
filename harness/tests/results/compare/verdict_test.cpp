// What keeps a comparison from passing besides new failures, and what must not.
#include <fmt/format.h>

#include "harness/results/compare/comparison.hpp"
#include "harness/tests/results/compare/made_run.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using Fate = FailureGroup::Fate;

MadeRun wrong(const std::string& message, int rules = kFindingRules) {
  Verdict verdict = failing("reference", "mismatch", message);
  verdict.site = message.substr(0, 1);
  MadeRun made({verdict, passing()});
  made.run.plan.finding_rules = rules;
  return made;
}

std::string off(int count, const std::string& more = "") {
  return fmt::format("y[3] is 2, expected 1 +/- 0.5; {} of 1000 elements {} off{}", count,
                     count == 1 ? "is" : "are", more);
}

/// What the old run is said to have had, or nothing if the failure is as before.
std::string worsening(const MadeRun& before, const MadeRun& after) {
  const RunComparison comparison = compared(before, after);
  const FailureGroup& group = comparison.failures.at(0);
  EXPECT_EQ(group.fate, group.before.empty() ? Fate::unchanged : Fate::worse);
  EXPECT_EQ(comparison.status(), group.before.empty() ? Status::passed : Status::findings);
  return group.before.empty() ? "" : group.before.begin()->first;
}

std::string worsening(const std::string& was, const std::string& now) {
  return worsening(wrong(was), wrong(now));
}

TEST(CompareSeverity, FarMoreWrongElementsAreARegression) {
  EXPECT_EQ(worsening(off(1), off(17)), "had far fewer wrong elements");
  EXPECT_EQ(worsening(off(400), off(1000)), "had far fewer wrong elements");
  EXPECT_EQ(worsening("y[0] was never written, like 2 of 99 elements",
                      "y[0] was never written, like 99 of 99 elements"),
            "had far fewer wrong elements");
  EXPECT_EQ(worsening(off(1), off(12)), "");
  EXPECT_EQ(worsening(off(100), off(300)), "");
  EXPECT_EQ(worsening(off(1000), off(1)), "");
}

TEST(CompareSeverity, SoIsANewNaN) {
  const std::string first = "y[3] is -nan, expected 1; 1 of 1000 elements is off";
  EXPECT_EQ(worsening(off(1), first), "had no NaN");
  EXPECT_EQ(worsening(off(5), off(5, ", 1 of them NaN")), "had no NaN");
  EXPECT_EQ(worsening(off(900, ", 2 of them NaN"), off(900, ", 800 of them NaN")),
            "had far fewer NaNs");
  EXPECT_EQ(worsening(first, first), "");
  EXPECT_EQ(worsening(first, off(1)), "");
  // Version 1 counted no NaNs, so all that is known is the first element.
  EXPECT_EQ(worsening(wrong(off(5), 1), wrong(off(5, ", 1 of them NaN"))), "");
  EXPECT_EQ(worsening(wrong(off(5), 1), wrong(first)), "had a number for that NaN");
}

TEST(CompareSeverity, SoIsAFarLargerErrorOrAnotherWrongResult) {
  const auto with = [](const std::string& start) {
    return start + ", expected 1 +/- 1e-06; 9 of 9 elements are off";
  };
  EXPECT_EQ(worsening(with("y[0] is 1.00001"), with("y[0] is 0")), "had a far smaller error");
  EXPECT_EQ(worsening(with("y[0] is 1.00001"), with("y[0] is 1.0001")), "");
  EXPECT_EQ(worsening(with("z[0] is 2"), with("y[0] is 2")), "failed in z instead");
}

TEST(CompareSeverity, OnlyANewWaiverAcceptsAWorseFailure) {
  MadeRun before = wrong(off(1));
  MadeRun after = wrong(off(1000));
  before.run.plan.waivers = {{.reason = "one element", .source = "old.toml:1"}};
  after.run.plan.waivers = {{.reason = "one element", .source = "new.toml:4"}};
  EXPECT_THAT(comparison_text(compared(before, after)), HasSubstr("WORSE roll  reference"));
  EXPECT_THAT(comparison_markdown(compared(before, after), ""), HasSubstr("0 new, 1 worse"));
  const RunComparison waived = compared(before, after, {.waivers = {{.reason = "all of them"}}});
  EXPECT_EQ(waived.failures.at(0).fate, Fate::waived);
  EXPECT_EQ(waived.status(), Status::passed);
}

TEST(CompareCoverage, AnOldFindingDoesNotExcuseAnOperatorThatNeitherRunChecked) {
  MadeRun made = wrong(off(1));
  made.shrink(0);
  made.add("rope", "cpu", {skipping("not built")});
  const RunComparison comparison = compared(made, made);
  EXPECT_EQ(comparison.status(), Status::incomplete);
  EXPECT_THAT(comparison_text(comparison), HasSubstr("rope on cpu was checked in neither run"));
  EXPECT_THAT(comparison_markdown(comparison, ""), HasSubstr("**INCOMPLETE**"));

  MadeRun mended = wrong(off(1));
  mended.add("rope", "cpu", {passing()});
  EXPECT_EQ(compared(made, mended).status(), Status::passed);
}

/// Its second case is a stand-in.
MadeRun narrowed_to(DType dtype, const Verdict& verdict) {
  MadeRun made({passing(), verdict});
  made.entries[1].task.narrowing.dtypes = Narrowing::bit_of(dtype);
  return made;
}

TEST(CompareStandIns, DoNotMakeUpForACaseThatWasCheckedBefore) {
  const MadeRun narrow = narrowed_to(DType::f32, passing());
  const RunComparison comparison =
      compared(MadeRun({passing(), failing("reference", "mismatch")}), narrow);
  EXPECT_TRUE(comparison.failures_that_are(Fate::fixed).empty());
  ASSERT_EQ(comparison.losses.size(), 1);
  EXPECT_EQ(comparison.losses[0].had_failed, 1);
  EXPECT_THAT(comparison.losses[0].reason, HasSubstr("declares"));
  EXPECT_EQ(compared(MadeRun({passing(), skipping("fp16")}), narrow).status(), Status::passed);
}

TEST(CompareStandIns, AreNoLossOnceTheTargetTakesMoreUnlessTheyHadFailed) {
  const MadeRun wide({passing(), passing()});
  const MadeRun narrow = narrowed_to(DType::f32, passing());
  const MadeRun faulty = narrowed_to(DType::f32, failing("reference", "mismatch"));
  EXPECT_EQ(compared(narrow, wide).status(), Status::passed);
  EXPECT_EQ(compared(narrow, MadeRun({passing()})).status(), Status::findings);
  EXPECT_EQ(compared(faulty, wide).losses.at(0).had_failed, 1);
  EXPECT_EQ(compared(faulty, narrowed_to(DType::f16, passing())).losses.at(0).had_failed, 1);
  EXPECT_EQ(compared(faulty, narrow).failures.at(0).fate, Fate::fixed);
  EXPECT_EQ(compared(narrow, faulty).failures.at(0).fate, Fate::added);
}

MadeRun of_list(int list, const std::vector<Verdict>& verdicts) {
  MadeRun made(verdicts);
  made.run.plan.release_list = list;
  return made;
}

TEST(CompareLists, CasesThatOneListLacksAreNoLoss) {
  const MadeRun shorter = of_list(1, {passing()});
  const MadeRun longer = of_list(2, {passing(), passing()});
  EXPECT_EQ(compared(shorter, longer).status(), Status::passed);
  EXPECT_EQ(compared(longer, shorter).status(), Status::passed);
  EXPECT_EQ(compared(longer, of_list(2, {passing()})).status(), Status::findings);
  EXPECT_EQ(compared(longer, of_list(0, {passing()})).status(), Status::findings);

  MadeRun with_a_file = longer;
  with_a_file.run.plan.saved = {{"kept.json", 7}, {"kept.json", 7}};
  with_a_file.entries[1].task.seed.reset();
  EXPECT_EQ(compared(with_a_file, shorter).status(), Status::findings);
}

TEST(CompareLists, AFailureAmongThemIsNeitherOldNorFixed) {
  const MadeRun shorter = of_list(1, {passing()});
  const MadeRun longer = of_list(2, {passing(), failing("reference", "mismatch")});
  const RunComparison forwards = compared(shorter, longer);
  EXPECT_EQ(forwards.status(), Status::findings);
  EXPECT_THAT(comparison_text(forwards),
              HasSubstr("in the old run: 1 not checked, as release list 1 lacks them"));
  const RunComparison backwards = compared(longer, shorter);
  EXPECT_EQ(backwards.status(), Status::passed);
  EXPECT_THAT(comparison_text(backwards), HasSubstr("UNCHECKED roll  reference  mismatch"));
}

TEST(CompareLists, WhatOnlyTheirRulesChangeIsNoLoss) {
  Verdict unsure = passing();
  unsure.properties["reference"] = unsure.outcome = Outcome::inconclusive;
  const auto losses = [](int list, const Verdict& was, int new_list, const Verdict& now) {
    MadeRun before = of_list(list, {was, passing()});
    MadeRun after = of_list(new_list, {now, passing()});
    before.run.plan.floor_rule = list - 1;
    after.run.plan.floor_rule = new_list - 1;
    return compared(before, after).losses.size();
  };
  EXPECT_EQ(losses(1, passing(), 2, unsure), 0);
  EXPECT_EQ(losses(2, passing(), 2, unsure), 1);
  EXPECT_EQ(losses(1, failing("reference", "mismatch"), 2, unsure), 1);
  EXPECT_EQ(losses(1, passing(), 2, skipping("no")), 1);
  Verdict with_values = timed({1});
  with_values.properties["reference"] = Outcome::passed;
  EXPECT_EQ(losses(2, with_values, 1, timed({1})), 0);
  EXPECT_EQ(losses(2, with_values, 2, timed({1})), 1);
}

TEST(CompareWaivers, AMisspeltConditionIsRefused) {
  MadeRun made({passing()});
  const auto comparing = [&](const std::string& op, const std::string& when) {
    return [&made, op, when] {
      compared(made, made, {.waivers = {{.ops = {op}, .when = when, .source = "w.toml:1"}}});
    };
  };
  const auto refuses_xx = refuses_with("w.toml:1: unknown name 'xx'");
  made.run.plan.names = {{"roll", {{"x"}, {"n"}, {"shifts"}}}, {"rope", {{"freqs"}}}};
  EXPECT_THAT(comparing("roll", "xx is not dense or x is bf16"), refuses_xx);
  EXPECT_THAT(comparing("roll", "freqs is dense"), refuses_with("unknown name 'freqs'"));
  EXPECT_NO_THROW(comparing("roll", "x is bf16 and n[0] > shifts[0]")());
  EXPECT_NO_THROW(comparing("ro*", "freqs is dense")());

  // A plan of the first release has no names.
  made.run.plan.names.clear();
  made.run.plan.saved = {
      {.file = "", .subject = {"roll", {}, {}, {}, {{"x", DType::f32, {}, {}}}}}};
  EXPECT_THAT(comparing("roll", "xx is not dense or x is bf16"), refuses_xx);
  EXPECT_NO_THROW(comparing("ro*", "freqs is dense")());
}

}  // namespace
}  // namespace wavecheck
