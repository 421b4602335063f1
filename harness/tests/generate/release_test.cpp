#include <gmock/gmock.h>

#include "harness/base/hash.hpp"
#include "harness/check/execution.hpp"
#include "harness/results/journal/schedule.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

// If this fails, the release list has changed: raise kReleaseList, then this digest.
TEST(ReleaseList, IsTheSameAsEver) {
  Plan plan{.setup = {}, .tier = Tier::release, .cases = kReleaseCases, .timing = Timing::some};
  for (const Operator& op : operators())
    plan.lanes.push_back({op.signature.name, "amd", 25, op.signature.streams, kLongModelCases});
  std::uint64_t digest = 0;
  Schedule schedule(plan);
  while (const std::optional<Task> task = schedule.next()) {
    const Seed seed = task->origin(plan).seed.value();
    digest += hash_text(json_text(to_json(generate_case(operator_named(seed.op).signature, seed))));
  }
  EXPECT_EQ(kReleaseList, 2);
  EXPECT_EQ(digest, 0xee52765d41c08063U);
}

TEST(ReleaseList, ItsFullCasesLieOnBothSidesOf2To32AndFitA32GigabyteGpu) {
  constexpr double k2To32 = 0x1p32;
  for (const Operator& op : operators()) {
    if (!op.signature.streams) continue;
    std::vector<double> counts;
    for (const Seed& seed : threshold_seeds(0, op.signature.name)) {
      const Case subject = generate_case(op.signature, seed);
      SCOPED_TRACE(testing::PrintToString(subject));
      EXPECT_EQ(subject.strength, Strength::full);
      EXPECT_LT(bytes_needed(op.signature, subject, Pass::backward), 29e9);
      counts.push_back(static_cast<double>(element_count(subject.tensors.front().shape)));
    }
    using testing::AllOf, testing::Ge, testing::Gt, testing::Lt;
    EXPECT_THAT(counts, testing::ElementsAre(AllOf(Gt(0.99 * k2To32), Lt(k2To32)),
                                             AllOf(Ge(k2To32), Lt(1.01 * k2To32))))
        << op.signature.name;
  }
}

}  // namespace
}  // namespace wavecheck
