#include <gmock/gmock.h>

#include <set>

#include "harness/check/demands.hpp"
#include "harness/generate/oversized.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

constexpr std::int64_t kFloatIntegers = 1 << 24;

/// Those of a quick run that are of one class.
std::vector<Case> oversized_cases(const Signature& signature, Theme theme) {
  std::vector<Case> cases;
  for (std::uint64_t turn = 0; turn < turns_for_every_axis(long_axis_count(signature)); ++turn) {
    const Seed seed = oversized_seed(1, signature.name, turn, Tier::quick);
    EXPECT_EQ(parse_seed(seed.text()), seed);
    if (seed.theme != theme) continue;
    cases.push_back(generate_case(signature, seed));
    EXPECT_EQ(admit(signature, cases.back()), cases.back()) << seed.text();
  }
  return cases;
}

/// Rows of `n`, of which there are at most 40.
Signature few_rows() {
  return {.name = "few_rows",
          .summary = "",
          .dims = {{.name = "rows", .usual_most = 40, .grows = true}, {.name = "n", .grows = true}},
          .types = {{"T", {DType::f32}}},
          .tensors = {{"x", "T", {"rows", "n"}}},
          .results = {{"y", "T", {"rows", "n"}}},
          .streams_along = "rows"};
}

TEST(OversizedCases, OfEveryOperatorPassBothCountsTwice) {
  for (const Operator& op : operators()) {
    std::vector<double> counts;
    for (const Case& subject : oversized_cases(op.signature, Theme::count))
      counts.push_back(static_cast<double>(subject.largest_count()));
    const auto just_past = [](double mark) {
      return testing::AllOf(testing::Gt(mark), testing::Lt(1.01 * mark));
    };
    EXPECT_THAT(counts, testing::ElementsAre(just_past(0x1p32), just_past(0x1p31),
                                             just_past(0x1p32), just_past(0x1p31)))
        << op.signature.name;
  }
}

TEST(OversizedCases, TakeEachAxisPastBothMarksWhileTheOthersAreSmall) {
  for (const Operator& op : operators()) {
    std::set<std::pair<std::size_t, bool>> reached;
    for (const Case& subject : oversized_cases(op.signature, Theme::axis)) {
      SCOPED_TRACE(testing::PrintToString(subject));
      const std::vector<Slot> slots = slots_of(op.signature, subject);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::int64_t extent = slots[i].of(subject);
        if (extent > 65535) reached.emplace(i, extent > kFloatIntegers);
        EXPECT_TRUE(extent > 65535 || (extent > 1 && extent <= 8)) << extent;
      }
      EXPECT_EQ(long_slots(op.signature, subject).size(), 1);
    }
    EXPECT_GE(reached.size(), 4) << op.signature.name;
    EXPECT_EQ(reached.size(), 2 * long_axis_count(op.signature)) << op.signature.name;
  }
}

TEST(OversizedCases, KeepToTheMostOfADimension) {
  const Signature signature = few_rows();
  EXPECT_EQ(long_axis_count(signature), 1);
  for (const Case& subject : oversized_cases(signature, Theme::count)) {
    EXPECT_LE(subject.integer("rows"), 40);
    EXPECT_GT(subject.largest_count(), INT32_MAX);
  }
}

TEST(OversizedCases, ThatGrewPastTheMostGetAStandIn) {
  const Signature signature = few_rows();
  Seed seed = seed_for(1, signature.name, 9, Tier::quick);
  const Case outgrown = generate_case(signature, seed);
  ASSERT_TRUE(outgrows_its_limits(seed, outgrown, signature));
  seed.narrowing = stand_in_for(seed, outgrown, signature, {}).value();
  EXPECT_THAT(seed.text(), testing::EndsWith("-for-most"));
  const Case stand_in = generate_case(signature, parse_seed(seed.text()));
  EXPECT_LE(stand_in.integer("rows"), 40);
  EXPECT_GT(stand_in.largest_count(), std::int64_t{1} << 32);
}

TEST(OversizedCases, StopUnder2To31ForATargetWith32BitOffsets) {
  for (std::uint64_t turn = 0; turn < 2; ++turn) {
    Seed seed = oversized_seed(1, "few_rows", turn, Tier::quick);
    seed.narrowing.int32_offsets = true;
    EXPECT_THAT(generate_case(few_rows(), seed).largest_count(),
                testing::AllOf(testing::Gt(INT32_MAX - 1000), testing::Le(INT32_MAX)));
  }
}

}  // namespace
}  // namespace wavecheck
