#include <gmock/gmock.h>

#include <set>

#include "harness/tests/support/cases.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

using testing::ElementsAre;

Case capped_case(const Operator& op, std::uint64_t index, const Cap& cap) {
  return generate_case(op.signature, seed_for(1, op.signature.name, index, Tier::quick, cap));
}

TEST(Cap, BoundsEveryDimensionAndKeepsTheContract) {
  constexpr std::int64_t kExtent = 5;
  for (const Operator& op : operators()) {
    for (std::uint64_t index = 0; index < 200; ++index) {
      const Case subject = capped_case(op, index, {kExtent, 1});
      ASSERT_EQ(admit(op.signature, subject), subject);
      ASSERT_EQ(subject.strength, Strength::ordinary);
      for (const Dimension& dim : op.signature.dims) {
        const Integers extents =
            dim.entries ? subject.list(dim.name) : Integers{subject.integer(dim.name)};
        for (const std::int64_t extent : extents)
          ASSERT_LE(extent, std::max(kExtent, dim.least)) << op.signature.name << " " << dim.name;
      }
    }
  }
}

TEST(Cap, LeavesEveryRankAndExtentBelowIt) {
  std::set<std::size_t> ranks;
  std::set<std::int64_t> extents;
  for (std::uint64_t index = 0; index < 500; ++index) {
    const Integers shape = capped_case(operator_named("roll"), index, {9, 4}).tensor("x").shape;
    ranks.insert(shape.size());
    extents.insert(shape.begin(), shape.end());
  }
  EXPECT_THAT(ranks, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(extents, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST(Cap, IsPartOfTheSeed) {
  for (const Cap cap : {Cap{9, 4}, Cap{9, 0}, Cap{0, 4}}) {
    const Seed seed = seed_for(1, "roll", 0, Tier::quick, cap);
    EXPECT_EQ(seed.cap, cap);
    EXPECT_EQ(parse_seed(seed.text()), seed);
  }
  const std::string ordinary = seed_for(1, "roll", 0, Tier::quick).text();
  for (const char* suffix : {"-", "-e", "-e0", "-e09", "-e-1", "-r9", "-r4-e9", "-e9x", "0"})
    EXPECT_THAT([&] { parse_seed(ordinary + suffix); }, refuses_with("damaged seed")) << suffix;
  const std::string sparse = seed_for(1, "roll", 4, Tier::quick).text();
  EXPECT_THAT([&] { parse_seed(sparse + "-e9"); }, refuses_with("damaged seed"));
}

}  // namespace
}  // namespace wavecheck
