// Laws of journals, over generated runs.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "harness/results/report/forms.hpp"
#include "harness/tests/results/journal/runs.hpp"
#include "harness/tests/support/laws.hpp"

namespace wavecheck {
namespace {

/// Cases that pass, fail at a few places, and are declined for any reason. Some have a warning.
std::vector<Entry> drawn_entries() {
  std::vector<Entry> entries;
  for (const std::uint8_t fate : *rc::gen::arbitrary<std::vector<std::uint8_t>>()) {
    const std::uint64_t place = entries.size();
    Entry entry = fate % 3 == 0 ? failing(place, std::to_string(fate % 5)) : passing(place);
    if (fate % 3 == 1)
      entry.verdict = {.message = *rc::gen::container<std::string>(rc::gen::inRange<char>(1, 127))};
    if (fate % 4 < 2) {
      entry.verdict.warnings = {
          {"misaligned", std::to_string(fate % 7), std::to_string(place), "launch"}};
    }
    entry.task.lane = fate % 2;
    entry.work = fate;
    entries.push_back(std::move(entry));
  }
  return entries;
}

TEST(JournalLaws, TheFoldIgnoresOrderAndRepetition) {
  EXPECT_TRUE(always(60, [](std::uint32_t order) {
    std::vector<Entry> entries = drawn_entries();
    const std::string report = report_json(report_of(small_plan(), entries));
    if (!entries.empty()) entries.push_back(*rc::gen::elementOf(entries));
    std::ranges::shuffle(entries, std::mt19937(order));
    RC_ASSERT(report_json(report_of(small_plan(), entries)) == report);
  }));
}

TEST(JournalLaws, ARunThatIsWrittenAndReadGivesTheSameLinesAndReport) {
  EXPECT_TRUE(always(60, [](std::uint64_t seed, std::uint32_t cases) {
    Plan plan = small_plan();
    plan.seed = seed;
    plan.cases = cases;
    const Plan read_plan = decode_plan(encode_plan(plan));
    RC_ASSERT(encode_plan(read_plan) == encode_plan(plan));
    const std::vector<Entry> entries = drawn_entries();
    std::vector<Entry> read;
    for (const Entry& entry : entries) {
      const std::string line = encode_line(plan, entry);
      read.push_back(std::get<Entry>(decode_line(plan, line).value()));
      RC_ASSERT(encode_line(plan, read.back()) == line);
    }
    RC_ASSERT(report_json(report_of(read_plan, read)) == report_json(report_of(plan, entries)));
  }));
}

TEST(JournalLaws, ASeedSurvivesItsText) {
  EXPECT_TRUE(always(200, [](std::uint64_t run, std::uint16_t index, bool is_model,
                             std::uint8_t extent) {
    const Tier tier = *rc::gen::element(Tier::quick, Tier::nightly, Tier::release);
    const Seed seed = (is_model ? model_seed : seed_for)(run, "aten.op", index, tier, {extent, 0});
    RC_ASSERT(parse_seed(seed.text()) == seed);
  }));
}

}  // namespace
}  // namespace wavecheck
