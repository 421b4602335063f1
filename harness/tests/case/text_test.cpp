// Formulas, names and seeds.
#include <set>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/expression.hpp"
#include "harness/case/seed.hpp"
#include "harness/tests/support/errors.hpp"

namespace wavecheck {
namespace {

TEST(Expression, FollowsPrecedenceAndReadsLists) {
  Case subject;
  subject.dims = {{"a", std::int64_t{5}}, {"lengths", Integers{3, 0, 4}}};
  EXPECT_EQ(Expression("2 + a * (a - 1) - 3 - 1").evaluate(subject), 18);
  EXPECT_EQ(Expression("100 * sum(lengths) + 10 * max(lengths) + len(lengths)").evaluate(subject),
            743);
  EXPECT_EQ(Expression("a * 4000000000 * 4000000000").evaluate(subject), INT64_MAX);
}

TEST(Expression, NamesTheColumnOfAMistake) {
  EXPECT_THAT([] { return Expression("a + * b"); }, refuses_with("column 5"));
  EXPECT_THAT([] { return Expression("(a"); }, refuses_with("expected ')'"));
  EXPECT_THAT([] { return Expression("a b"); }, refuses_with("expected an operator"));
  EXPECT_THAT([] { return Expression("summ(a)"); }, refuses_with("did you mean 'sum'"));
}

TEST(Names, SuggestsTheNearestOrListsAll) {
  EXPECT_STREQ(unknown_name("operator", "Rol", {"rope", "roll"}).what(),
               "unknown operator 'Rol'; did you mean 'roll'?");
  EXPECT_STREQ(unknown_name("operator", "x\ny", {"rope", "roll"}).what(),
               "unknown operator 'x\\ny'; choose from rope, roll");
}

TEST(Names, QuotesWhatAShellWouldRead) {
  EXPECT_EQ(shell_word("fault:a-b/c.so"), "fault:a-b/c.so");
  EXPECT_EQ(shell_word("it's $(x)"), R"('it'\''s $(x)')");
  EXPECT_EQ(shell_word("a\n'\\"), R"($'a\n\'\\')");
  EXPECT_EQ(shell_word(""), "''");
}

TEST(Seed, SurvivesItsText) {
  const Seed seed = seed_for(7, "rope_2d", 14, Tier::nightly);
  EXPECT_EQ(parse_seed(seed.text()), seed);
  EXPECT_EQ(seed.tier(), Tier::nightly);
}

TEST(Seed, DependsOnTheRunTheOperatorAndTheIndex) {
  const std::set bits{seed_for(1, "a", 0, Tier::quick).bits, seed_for(2, "a", 0, Tier::quick).bits,
                      seed_for(1, "b", 0, Tier::quick).bits, seed_for(1, "a", 1, Tier::quick).bits};
  EXPECT_EQ(bits.size(), 4);
}

TEST(Seed, TwoHundredCasesReachEveryMarkAndOnlyLongTiersRunInFull) {
  std::set<std::pair<Strength, int>> marks;
  for (int index = 0; index < 200; ++index) {
    const Seed seed = seed_for(3, "roll", index, Tier::quick);
    if (seed.strength() != Strength::ordinary) marks.emplace(seed.strength(), seed.size());
  }
  EXPECT_EQ(marks.size(), 2 * kMarks);
  EXPECT_EQ(seed_for(3, "roll", 4999, Tier::nightly).strength(), Strength::full);
  EXPECT_EQ(seed_for(3, "roll", 4999, Tier::quick).strength(), Strength::ordinary);
}

TEST(Seed, OfAnotherVersionOrDamagedIsRefused) {
  EXPECT_THAT([] { parse_seed("roll/999/0123456789abcdef"); },
              refuses_with("generator version 999"));
  const std::string lead = "roll/" + std::to_string(kGeneratorVersion);
  EXPECT_THAT([&] { parse_seed(lead + "/0123456789abcde"); }, refuses_with("damaged seed"));
  EXPECT_THAT([&] { parse_seed(lead + "/0123456789abcdeg"); }, refuses_with("damaged seed"));
}

}  // namespace
}  // namespace wavecheck
