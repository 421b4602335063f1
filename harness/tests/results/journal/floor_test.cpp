#include "harness/results/journal/floor.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "harness/results/report/text.hpp"
#include "harness/tests/results/journal/runs.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Plan floored_plan() {
  Plan plan = small_plan();
  plan.lanes.resize(1);
  plan.known_properties = {"gradient", "launch", "reference"};
  plan.floor_rule = kFloorRule;
  plan.duties = {{"reference", "gradient", true, {"fp32", "bf16"}, true}};
  return plan;
}

bool is_bf16(const Entry& entry) {
  return (entry.traits & trait_bit("dtype", "bf16")) != 0;
}

/// Cases that pass, in two dtypes by turns and of 0, 4, 64, 1024 and 16,384 elements, after `edit`.
std::vector<Entry> cases(std::uint64_t count, const std::function<void(Entry&)>& edit) {
  std::vector<Entry> entries;
  for (std::uint64_t place = 0; place < count; ++place) {
    Entry& entry = entries.emplace_back(passing(place));
    entry.work = (std::int64_t{1} << 4 * (place % 5)) / 4;
    entry.traits = trait_bit("dtype", place % 2 == 0 ? "fp32" : "bf16") |
                   trait_bit("values", "normal") | trait_bit("strength", "ordinary") |
                   trait_bit("gradient", "dense") |
                   (entry.work == 0 ? trait_bit("boundary", "empty") : 0);
    entry.verdict.properties["launch"] = entry.verdict.properties["gradient"] = Outcome::passed;
    entry.subject = Case{"roll", {{"size", entry.work}}, {}, {}, {}};
    edit(entry);
  }
  return entries;
}

void decline(Entry& entry) {
  entry.verdict = {.message = "todo", .left_out = {"launch"}, .left_out_because = "todo"};
}

void decline_backward(Entry& entry) {
  entry.verdict.properties.erase("gradient");
  entry.verdict.left_out = {"gradient"};
  entry.verdict.left_out_because = "detached";
}

void raise(Entry& entry) {
  entry.verdict = {
      Outcome::failed, {{"launch", Outcome::failed}}, "launch", Pass::forward, "exception"};
}

void blur(Entry& entry) {
  entry.verdict.outcome = entry.verdict.properties["reference"] = Outcome::inconclusive;
}

auto above(std::int64_t work, void (*edit)(Entry&)) {
  return [=](Entry& entry) {
    if (entry.work > work) edit(entry);
  };
}

void decline_bf16(Entry& entry) {
  if (is_bf16(entry)) decline(entry);
}

std::string shortfall_of(const Plan& plan, std::uint64_t count,
                         const std::function<void(Entry&)>& edit) {
  return report_of(plan, cases(count, edit)).shortfall();
}

TEST(Floor, IsMetByAnyNumberOfCasesThatPass) {
  for (const std::uint64_t count : {1, 2, 3, 50})
    EXPECT_THAT(shortfall_of(floored_plan(), count, [](Entry&) {}), IsEmpty()) << count;
}

TEST(Floor, CountsNoEmptyDeclinedOrInconclusiveCase) {
  const Plan plan = floored_plan();
  EXPECT_THAT(shortfall_of(plan, 2, above(0, decline)), HasSubstr(": values (todo)"));
  EXPECT_THAT(shortfall_of(plan, 50, above(0, blur)), HasSubstr(": values (inconclusive)"));
  EXPECT_THAT(shortfall_of(plan, 3, above(0, blur)), IsEmpty());
  EXPECT_FALSE(report_of(plan, cases(50, above(0, decline))).results[0].was_compared());
  EXPECT_TRUE(report_of(plan, cases(50, above(4, decline))).results[0].was_compared());
}

TEST(Floor, SaysWhySampledCasesWereInconclusive) {
  const auto blur_samples = [](Entry& entry) {
    if (entry.work != 1024) return;
    entry.traits ^= trait_bit("strength", "ordinary") | trait_bit("strength", "sampled");
    blur(entry);
  };
  EXPECT_THAT(summary_text(report_of(floored_plan(), cases(10, blur_samples))),
              HasSubstr("sampled cases (inconclusive: the blocks that ran did not store"));
}

TEST(Floor, AsksForCasesOfSomeSizeWhereTheyWereDrawn) {
  const Plan plan = floored_plan();
  EXPECT_THAT(shortfall_of(plan, 50, above(8, decline)), HasSubstr("values from 16 elements up"));
  EXPECT_THAT(shortfall_of(plan, 50, above(64, decline)), HasSubstr("values from 256 elements up"));
  EXPECT_THAT(shortfall_of(plan, 50, above(1024, decline)), IsEmpty());
  EXPECT_THAT(shortfall_of(plan, 50, [](Entry& entry) { entry.work = 1; }), IsEmpty());
}

TEST(Floor, AsksForEachDeclaredDtypeAndNoOther) {
  Plan plan = floored_plan();
  EXPECT_THAT(shortfall_of(plan, 4, decline_bf16), HasSubstr("bf16 values (todo)"));
  const auto lacks_backward = [](Entry& entry) {
    if (is_bf16(entry)) decline_backward(entry);
  };
  EXPECT_THAT(shortfall_of(plan, 10, lacks_backward), HasSubstr("bf16 gradients (detached)"));
  plan.duties[0].dtypes.clear();
  EXPECT_THAT(shortfall_of(plan, 50, decline_bf16), IsEmpty());
}

TEST(Floor, GivesATargetThatDeclinesSomeShapesMoreChances) {
  const auto choosy = [](Entry& entry) {
    if (is_bf16(entry) || entry.work == 64) decline(entry);
  };
  EXPECT_THAT(shortfall_of(floored_plan(), 10, choosy), IsEmpty());
  EXPECT_THAT(shortfall_of(floored_plan(), 50, choosy), HasSubstr("bf16 values"));
}

TEST(Floor, AsksForGradientsThatAreDeclaredOrOnceGiven) {
  Plan plan = floored_plan();
  EXPECT_THAT(shortfall_of(plan, 2, decline_backward), HasSubstr("gradients (detached)"));
  plan.duties[0].owes_gradient = false;
  const Report forward_only = report_of(plan, cases(50, decline_backward));
  EXPECT_THAT(summary_text(forward_only),
              HasSubstr("not checked in roll on emu:gfx942: gradients (detached)\n"));
  EXPECT_THAT(verdict_line(forward_only), testing::ContainsRegex("^PASS.*not checked: gradients"));
  EXPECT_THAT(shortfall_of(plan, 50, above(8, decline_backward)), HasSubstr("gradients from 16"));
}

TEST(Floor, AsksOnlyForTheChosenProperties) {
  Plan plan = floored_plan();
  plan.duties[0].forward = plan.duties[0].backward = "";
  const auto launch = [](Entry& entry) {
    entry.verdict.properties = {{"launch", Outcome::passed}};
  };
  EXPECT_THAT(shortfall_of(plan, 50, launch), IsEmpty());
  EXPECT_TRUE(report_of(plan, cases(50, launch)).results[0].was_compared());
  EXPECT_THAT(shortfall_of(plan, 50, above(0, decline)), HasSubstr("calls (todo)"));
}

TEST(Floor, IsLiftedOnlyByAWaiverThatSaysSo) {
  Plan plan = floored_plan();
  for (const char* kind : {"exception", "*"}) {
    plan.waivers = {{.ops = {"roll"}, .kinds = {kind}}};
    EXPECT_THAT(shortfall_of(plan, 50, raise), HasSubstr("exception in launch, and were waived"));
  }
  plan.waivers = {{.kinds = {"exception", kUncheckedKind}}};
  const Report report = report_of(plan, cases(50, raise));
  EXPECT_EQ(report.status(), Status::passed);
  EXPECT_EQ(report.waivers[0].cases, 50);
  EXPECT_THAT(verdict_line(report), HasSubstr("not checked: values"));
}

TEST(Floor, HoldsWhereAWaiverDoesNotReach) {
  Plan plan = floored_plan();
  plan.waivers = {{.kinds = {kUncheckedKind}, .when = "size > 8"}};
  EXPECT_THAT(shortfall_of(plan, 50, above(8, decline)), IsEmpty());
  EXPECT_THAT(shortfall_of(plan, 50, above(0, decline)), HasSubstr("values"));
  plan.waivers = {{.properties = {"gradient"}, .kinds = {kUncheckedKind}}};
  EXPECT_THAT(shortfall_of(plan, 50, decline_backward), IsEmpty());
  EXPECT_THAT(shortfall_of(plan, 50, decline_bf16), HasSubstr("bf16 values"));
  plan.waivers[0].expires = "2020-01-01";
  EXPECT_THAT(shortfall_of(plan, 50, decline_backward), HasSubstr("gradients"));
}

TEST(Floor, LeavesAShardsFewCasesToTheMerge) {
  Plan plan = floored_plan();
  plan.shard = {1, 8};
  EXPECT_THAT(shortfall_of(plan, 6, decline_bf16), IsEmpty());
  EXPECT_THAT(shortfall_of(plan, 50, decline_bf16), HasSubstr("bf16 values"));
}

TEST(Floor, DoesNotDependOnTheOrderOfCasesOrOnTheJournal) {
  const Plan plan = floored_plan();
  std::vector<Entry> entries = cases(50, [](Entry& entry) {
    decline_bf16(entry);
    entry.verdict.left_out_because += std::to_string(entry.task.place);
    entry.subject.reset();
    entry.launched_nothing = true;
  });
  const Report report = report_of(plan, entries);
  std::ranges::reverse(entries);
  for (Entry& entry : entries)
    entry = std::get<Entry>(decode_line(plan, encode_line(plan, entry)).value());
  EXPECT_EQ(report_of(decode_plan(encode_plan(plan)), entries).results, report.results);
  EXPECT_THAT(report.shortfall(), HasSubstr("launched no kernel"));
}

TEST(Floor, IsNotAskedOfAPlanThatDoesNotNameIt) {
  Plan plan = floored_plan();
  plan.floor_rule = 0;
  const Report report = report_of(plan, cases(50, above(0, decline)));
  EXPECT_EQ(report.status(), Status::passed);
  EXPECT_FALSE(report.results[0].was_compared());
}

}  // namespace
}  // namespace wavecheck
