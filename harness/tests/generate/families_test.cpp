// What the generator reaches of the indexing and attention contracts, and what timed cases are.
#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "harness/base/names.hpp"
#include "harness/case/data.hpp"
#include "harness/case/token.hpp"
#include "harness/generate/neighbours.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

/// Each trait must hold for some case.
void expect_all_seen(const std::string& op,
                     const std::function<std::map<std::string, bool>(const Case&)>& traits) {
  std::map<std::string, int> seen;
  for (const Case& subject : run_cases(operator_named(op), 1000)) {
    for (const auto& [trait, holds] : traits(subject)) seen[trait] += holds ? 1 : 0;
  }
  for (const auto& [trait, count] : seen) EXPECT_GE(count, 2) << trait;
}

TEST(Generator, CoversTheIndexingContract) {
  const Signature& signature = operator_named("index_put_accumulate").signature;
  expect_all_seen(signature.name, [&](const Case& subject) -> std::map<std::string, bool> {
    const Integers& axes = subject.list("indexed");
    const TensorSpec& first = subject.tensors[1];
    const std::vector<double> indices =
        TensorData(subject, signature.tensor(first.name)).whole().widened();
    const std::size_t distinct = std::set(indices.begin(), indices.end()).size();
    const std::int64_t work = work_of(signature, subject);
    const std::int64_t slice =
        axes.size() == 1 && !indices.empty() ? work / std::ssize(indices) : -1;
    return {
        {"several index tensors", axes.size() > 2},
        {"non-adjacent ones", axes.size() == 2 && axes[1] - axes[0] > 1},
        {"ones that broadcast", axes.size() > 1 && subject.tensors[2].shape != first.shape},
        {"int32", first.dtype == DType::i32},
        {"int64", first.dtype == DType::i64},
        {"negative", std::ranges::any_of(indices, [](double index) { return index < 0; })},
        {"no indices", indices.empty()},
        {"no duplicates", indices.size() > 30 && distinct == indices.size()},
        {"all on one row", indices.size() > 30 && distinct == 1 && subject.list("n")[axes[0]] > 1},
        {"just under 200,000", indices.size() == 199999},
        {"just over 200,000", indices.size() == 200001},
        {"broadcast values", work > element_count(subject.tensor("values").shape)},
        {"a slice of 1", slice == 1},
        {"a slice within a wave", slice > 1 && slice <= 32},
        {"a slice between the wave sizes", slice > 32 && slice <= 64},
        {"a slice past a wave", slice > 64 && indices.size() > 2}};
  });
}

TEST(Generator, CoversTheAttentionContract) {
  expect_all_seen("varlen_attention", [](const Case& subject) -> std::map<std::string, bool> {
    const Integers& queries = subject.list("lengths_q");
    const Integers& keys = subject.list("lengths_k");
    const std::int64_t left = subject.integer("window_left");
    const std::int64_t right = subject.integer("window_right");
    std::map<std::string, bool> traits{
        {"equal lengths", queries == keys && queries.size() > 2},
        {"causal", left == -1 && right == 0},
        {"no window", left == -1 && right == -1},
        {"sliding", left > 0 && right > 0},
        {"grouped heads", subject.integer("group") > 1},
        {"the default scale", subject.real("scale") == 0},
        {"large logits", subject.real("scale") >= 50},
        {"rows that see no key", right == 0 && queries[0] > keys[0] && keys[0] > 0},
        {"a head of 256", subject.integer("d") == 256}};
    for (const std::int64_t length : {0, 1, 15, 17, 31, 32, 33, 63, 64, 65, 127, 129}) {
      traits["queries " + std::to_string(length)] = contains(queries, length);
      traits["keys " + std::to_string(length)] = contains(keys, length);
    }
    return traits;
  });
}

TEST(Generator, TimedCasesFillTheDeviceAndHaveNeighboursOfEqualWork) {
  for (const Operator& op : operators()) {
    for (const int bits : {21, 25}) {
      for (int index = 0; index < 20; ++index) {
        Case subject = generate_case(
            op.signature, timed_seed(seed_for(1, op.signature.name, index, Tier::quick), bits));
        const auto work = static_cast<double>(work_of(op.signature, subject));
        ASSERT_GE(work, std::ldexp(1, bits)) << testing::PrintToString(subject);
        ASSERT_LT(work, std::ldexp(2, bits)) << testing::PrintToString(subject);
        subject.against = neighbours_of(op.signature, subject);
        EXPECT_GE(subject.against.size(), 2);
        for (const Case& other : subject.against)
          EXPECT_NEAR(work_of(op.signature, other) / work, 1, 0.07);
        EXPECT_EQ(admit(op.signature, decode_token(encode_token({subject})).subject), subject);
      }
    }
  }
}

}  // namespace
}  // namespace wavecheck
