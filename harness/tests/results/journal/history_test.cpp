#include <gmock/gmock.h>

#include <random>
#include <set>

#include "harness/results/journal/schedule.hpp"
#include "harness/results/report/forms.hpp"
#include "harness/tests/results/journal/runs.hpp"

namespace wavecheck {
namespace {

using testing::HasSubstr;

TEST(History, TheOrderOfCasesChangesNoReport) {
  std::vector<Entry> entries;
  for (std::uint64_t place = 0; place < 600; place += 3) {
    entries.push_back(passing(place));
    entries.push_back(failing(place + 1, std::to_string(place % 50)));
    entries.push_back({passing(place + 2).task, {.message = std::to_string(place % 100)}});
  }
  const std::string in_order = report_json(report_of(small_plan(), entries));
  for (int seed = 0; seed < 5; ++seed) {
    std::ranges::shuffle(entries, std::mt19937(seed));
    EXPECT_EQ(report_json(report_of(small_plan(), entries)), in_order);
  }
}

TEST(History, FailuresThatAllDifferGiveAFewFindingsThatCountThemAll) {
  std::vector<Entry> entries;
  entries.reserve(3000);
  for (std::uint64_t place = 0; place < 3000; ++place)
    entries.push_back(failing(place, std::to_string(place)));
  const Report report = report_of(small_plan(), entries);
  EXPECT_LT(report.findings.size(), 10);
  std::uint64_t cases = 0;
  for (const Finding& finding : report.findings) cases += finding.cases;
  EXPECT_EQ(cases, 3000);
}

TEST(History, ACaseCountsOnce) {
  EXPECT_EQ(report_of(small_plan(), {passing(5), passing(5)}).summary().total(), 1);
}

TEST(History, ARunWithNoEndingIsIncomplete) {
  History history(small_plan());
  history.add(passing(0));
  EXPECT_EQ(history.report().status(), Status::incomplete);
  history.add(Ending{});
  EXPECT_EQ(history.report().status(), Status::passed);
  history.add(Opening{});
  EXPECT_EQ(history.report().status(), Status::incomplete);
}

Entry declined_full_case() {
  Entry entry = failing(1, "");
  entry.verdict = {.kind = kSkippedKind, .message = "it needs 26 GB"};
  return entry;
}

TEST(History, ASkippedReleaseCaseLeavesItIncompleteUntilItRuns) {
  const Report report = report_of(small_plan(), {passing(0), declined_full_case()});
  EXPECT_EQ(report.status(), Status::incomplete);
  EXPECT_EQ(report.summary().skipped, 1);
  EXPECT_THAT(report.shortfall(), HasSubstr("it needs 26 GB"));

  const Report resumed = report_of(small_plan(), {passing(0), declined_full_case(), passing(1)});
  EXPECT_EQ(resumed.status(), Status::passed);
  EXPECT_EQ(resumed.summary().total(), 2);
}

TEST(History, OnlyAWaiverThatSaysSoExcusesASkippedReleaseCase) {
  Plan plan = small_plan();
  plan.waivers = {{.ops = {"roll"}}};
  EXPECT_EQ(report_of(plan, {passing(0), declined_full_case()}).status(), Status::incomplete);
  plan.waivers[0].kinds = {kSkippedKind};
  EXPECT_EQ(report_of(plan, {passing(0), declined_full_case()}).status(), Status::passed);
}

TEST(History, AWaiverHoldsThroughItsLastDay) {
  Plan plan = small_plan();
  plan.waivers = {{.ops = {"roll"}, .expires = "2026-01-15"}};
  const Report last_day = report_of(plan, {failing(0, "y")});
  EXPECT_EQ(last_day.status(), Status::passed);
  EXPECT_EQ(last_day.waived_cases(), 1);
  plan.day = "2026-01-16";
  const Report next_day = report_of(plan, {failing(0, "y")});
  EXPECT_EQ(next_day.status(), Status::findings);
  EXPECT_EQ(next_day.waivers[0].state, WaiverUse::State::expired);
  EXPECT_EQ(next_day.waivers[0].cases, 1);
}

TEST(History, AWaiverIsUnneededOnlyIfAWholeRunTestedIt) {
  const auto state = [](const Waiver& waiver, Shard shard) {
    Plan plan = small_plan();
    plan.waivers = {waiver};
    plan.shard = shard;
    return report_of(plan, {passing(0)}).waivers[0].state;
  };
  EXPECT_EQ(state({.ops = {"roll"}}, {}), WaiverUse::State::unneeded);
  EXPECT_EQ(state({.ops = {"roll"}}, {1, 2}), WaiverUse::State::idle);
  EXPECT_EQ(state({.ops = {"rope"}}, {}), WaiverUse::State::idle);
  EXPECT_EQ(state({.properties = {"launch"}}, {}), WaiverUse::State::idle);
  EXPECT_EQ(state({.devices = {"amd"}}, {}), WaiverUse::State::idle);
}

TEST(History, AWaiverIsUnneededOnlyIfAPassingCaseMetItsCondition) {
  Plan plan = small_plan();
  plan.waivers = {{.when = "n[0] > 100"}, {.kinds = {kSkippedKind}}};
  const auto holding_its_case = [](std::uint64_t extent) {
    Entry entry = passing(extent);
    entry.subject = failing(extent, "").subject;
    return entry;
  };
  EXPECT_TRUE(History(plan).may_test_a_waiver(passing(0)));
  EXPECT_FALSE(History(plan).may_test_a_waiver(holding_its_case(5)));
  const Report unmet = report_of(plan, {passing(0), holding_its_case(5)});
  EXPECT_EQ(unmet.waivers[0].state, WaiverUse::State::idle);
  EXPECT_EQ(unmet.waivers[1].state, WaiverUse::State::idle);
  const Report met = report_of(plan, {holding_its_case(101)});
  EXPECT_EQ(met.waivers[0].state, WaiverUse::State::unneeded);
  EXPECT_EQ(met.waived_cases(), 0);
}

TEST(History, AWaivedHangDoesNotEndItsOperator) {
  Plan plan = small_plan();
  plan.waivers = {{.when = "n[0] == 1"}};
  History history(plan);
  for (const std::uint64_t place : {1, 2}) {
    Entry entry = failing(place, "");
    entry.verdict.kind = "hang";
    history.add(entry);
  }
  EXPECT_EQ(history.ledger(0).hangs(), 1);
}

TEST(History, AShardThatChecksNothingOfManyCasesIsIncomplete) {
  Plan plan = small_plan();
  plan.shard = {1, 2};
  std::vector<Entry> entries{{passing(0).task}};
  EXPECT_EQ(report_of(plan, entries).status(), Status::passed);
  for (std::uint64_t place = 1; place < 10; ++place) entries.push_back({passing(place).task});
  EXPECT_EQ(report_of(plan, entries).status(), Status::incomplete);
}

TEST(Schedule, ReachesTheModelCasesEarlyIfOnlyTimeEndsTheRun) {
  Plan plan = small_plan();
  plan.cases.reset();
  plan.lanes[0].model_cases = 1;
  Schedule schedule(plan);
  int before = 0;
  while (schedule.next().value().theme == Theme::none) ++before;
  EXPECT_LE(before, 20 * plan.lanes.size());
}

TEST(Schedule, ShardsOfAnyCountSplitEveryKindOfCaseExactly) {
  Plan plan = small_plan();
  plan.tier = Tier::release;
  plan.timing = Timing::some;
  plan.lanes[1].has_full_cases = true;
  plan.saved = {{"a.json", 1, {}, {0, 1}}, {"b.json", 2, {}, {1}}};
  const auto cases_of = [&](std::uint64_t shards) {
    std::multiset<std::tuple<std::uint64_t, std::size_t, std::uint64_t>> cases;
    for (plan.shard = {1, shards}; plan.shard.index <= shards; ++plan.shard.index) {
      Schedule schedule(plan);
      while (const auto task = schedule.next())
        cases.emplace(task->place, task->lane, task->identity(plan));
    }
    return cases;
  };
  EXPECT_EQ(cases_of(1).size(), 3 + 2 + 2 * 50);
  for (const std::uint64_t shards : {2, 3, 4, 7, 200}) EXPECT_EQ(cases_of(shards), cases_of(1));
}

}  // namespace
}  // namespace wavecheck
