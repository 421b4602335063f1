#include <gmock/gmock.h>

#include <set>

#include "harness/base/hash.hpp"
#include "harness/case/data.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

std::vector<Case> model_cases(const Signature& signature, std::uint64_t run_seed,
                              std::uint64_t count = kLongModelCases) {
  std::vector<Case> cases;
  cases.reserve(count);
  for (std::uint64_t turn = 0; turn < count; ++turn)
    cases.push_back(
        generate_case(signature, model_seed(run_seed, signature.name, turn, Tier::quick)));
  return cases;
}

TEST(ModelCases, AreInTheContractAndTheirSeedsReadBack) {
  for (const Operator& op : operators()) {
    for (std::uint64_t turn = 0; turn < 3 * kLongModelCases; ++turn) {
      const Seed seed = model_seed(turn % 5, op.signature.name, turn, Tier::nightly);
      EXPECT_EQ(parse_seed(seed.text()), seed);
      const Case subject = generate_case(op.signature, seed);
      EXPECT_EQ(admit(op.signature, subject), subject) << seed.text();
      EXPECT_GT(work_of(op.signature, subject), 0) << seed.text();
    }
  }
}

TEST(ModelCases, HaveHiddenSizesVocabulariesAndThousandsOfRows) {
  std::map<std::int64_t, std::int64_t> rows_by_width;
  for (const Case& subject : model_cases(operator_named("roll").signature, 1, kQuickModelCases)) {
    std::int64_t& rows = rows_by_width[subject.list("n").back()];
    rows = std::max(rows, subject.list("n").front());
  }
  for (const std::int64_t width : {5120, 7168, 16384}) EXPECT_GE(rows_by_width[width], 24) << width;
  EXPECT_GE(rows_by_width[4096], 2048);
  EXPECT_GE(rows_by_width.rbegin()->first, 128256);
}

TEST(ModelCases, HaveLongSequencesOfQueriesOfKeysAndOfBoth) {
  std::set<std::pair<bool, bool>> seen;
  for (const Case& subject : model_cases(operator_named("varlen_attention").signature, 1))
    seen.emplace(subject.integer("max_q") >= 8000, subject.integer("max_k") >= 8000);
  EXPECT_EQ(seen.size(), 4);
}

TEST(ModelCases, StayWithinTheDeclaredExtents) {
  Signature signature = operator_named("roll").signature;
  signature.dims.front().usual_most = 100;
  for (const Case& subject : model_cases(signature, 2))
    EXPECT_THAT(subject.list("n"), testing::Each(testing::Le(100)));
}

// If this fails, stored cases have changed their meaning. Mend the code, not the digest.
TEST(ModelCases, HaveTheSameDataAsEver) {
  std::uint64_t digest = 0;
  for (const char* op : {"roll", "rope_cached", "varlen_attention"}) {
    const Signature& signature = operator_named(op).signature;
    for (const Case& subject : model_cases(signature, 3, kQuickEmulatedModelCases)) {
      if (subject.is_large()) continue;
      for (const auto& [name, tensor] : make_inputs(signature, subject)) {
        digest = mix(digest, hash_text({reinterpret_cast<const char*>(tensor.bytes.data()),
                                        tensor.bytes.size()}));
      }
    }
  }
  EXPECT_EQ(digest, 0x8e6573c4f2827bfcU);
}

}  // namespace
}  // namespace wavecheck
