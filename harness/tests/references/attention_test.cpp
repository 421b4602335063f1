// The reference of varlen_attention on examples that are worked out in full.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "harness/case/numeric.hpp"
#include "harness/tests/references/literal.hpp"
#include "references/references.hpp"

namespace wavecheck {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Lt;
using testing::Pointwise;

/// Attention with one head of one channel, so that each tensor is a list of numbers.
struct Scalars {
  Numbers q, k, v, grad;
  Numbers cu_q, cu_k;
  double scale = 1;
  std::int64_t left = -1;
  std::int64_t right = -1;
  DType arithmetic = DType::f32;

  [[nodiscard]] Expected operator[](const std::string& name) const {
    const auto column = [](const Numbers& values) { return Integers{std::ssize(values), 1, 1}; };
    const Integers shape =
        name == "lse" ? Integers{1, std::ssize(q)} : column(name == "out" || name == "dq" ? q : k);
    return Literal()
        .tensor("q", column(q), q)
        .tensor("k", column(k), k)
        .tensor("v", column(v), v)
        .tensor("grad", column(grad), grad)
        .tensor("cu_q", {std::ssize(cu_q)}, cu_q, DType::i32)
        .tensor("cu_k", {std::ssize(cu_k)}, cu_k, DType::i32)
        .attribute("scale", scale)
        .attribute("window_left", left)
        .attribute("window_right", right)
        .expected(*varlen_attention_reference(), name[0] == 'd' ? Pass::backward : Pass::forward,
                  name, shape, arithmetic);
  }
};

auto near(const Numbers& values) {
  return Pointwise(DoubleNear(1e-12), values);
}

/// The logits are 0 and ln 3, so the weights are 1/4 and 3/4.
Scalars quarters() {
  return {{1}, {0, 1}, {4, 8}, {2}, {0, 1}, {0, 2}, std::log(3)};
}

TEST(AttentionReference, GivesAWorkedExample) {
  const Scalars example = quarters();
  const double scale = example.scale;
  EXPECT_THAT(example["out"].value, near({7}));
  EXPECT_THAT(example["lse"].value, near({std::log(4)}));
  EXPECT_THAT(example["dv"].value, near({0.5, 1.5}));
  // E is (8 - 14) / 4 and 3 (16 - 14) / 4.
  EXPECT_THAT(example["dq"].value, near({1.5 * scale}));
  EXPECT_THAT(example["dk"].value, near({-1.5 * scale, 1.5 * scale}));
}

TEST(AttentionReference, AnchorsWindowsBottomRightInEachSequence) {
  // Equal logits, so a row is the mean of the values that it sees.
  Scalars example{Numbers(5, 0), Numbers(6, 0), {1, 2, 4, 8, 16, 32},
                  Numbers(5, 1), {0, 2, 2, 5},  {0, 4, 4, 6}};
  example.left = 1;
  example.right = 0;
  EXPECT_THAT(example["out"].value, near({3, 6, 0, 16, 24}));
  example.left = 0;
  example.right = INT32_MAX;
  EXPECT_THAT(example["out"].value, near({6, 8, 24, 24, 32}));
}

TEST(AttentionReference, HoldsRowsAndKeysWithNoPairToZero) {
  Scalars example{{1, 2, 3}, {1, 2, 3}, {4, 5, 6}, {1, 1, 1}, {0, 2, 3}, {0, 1, 3}};
  example.left = example.right = 0;
  EXPECT_THAT(example["out"].value, near({0, 4, 6}));
  EXPECT_LT(example["out"].tolerance[0], std::numeric_limits<float>::denorm_min());
  EXPECT_THAT(example["lse"].tolerance, ElementsAre(INFINITY, Lt(1e-4), Lt(1e-4)));
  for (const auto& [name, index] : {std::pair{"dq", 0}, {"dk", 1}, {"dv", 1}}) {
    EXPECT_EQ(example[name].value[index], 0) << name;
    EXPECT_EQ(example[name].tolerance[index], 0) << name;
  }

  const Scalars keyless{{1}, {}, {}, {1}, {0, 1}, {0, 0}};
  EXPECT_THAT(keyless["out"].tolerance, ElementsAre(0));
  EXPECT_THAT(keyless["lse"].tolerance, ElementsAre(INFINITY));
}

TEST(AttentionReference, KeepsANonfiniteInputInItsOwnSequence) {
  const Scalars clean{{1, 2}, {1, 2, 3, 4}, {5, 6, 7, 8}, {1, 2}, {0, 1, 2}, {0, 2, 4}};
  for (Numbers Scalars::* const input : {&Scalars::q, &Scalars::k, &Scalars::v, &Scalars::grad}) {
    for (const double special : {NAN, INFINITY}) {
      Scalars spoiled = clean;
      (spoiled.*input).front() = special;
      for (const std::string name : {"out", "lse", "dq", "dk", "dv"}) {
        const Expected result = spoiled[name];
        EXPECT_EQ(std::isinf(result.tolerance.front()), input != &Scalars::grad || name[0] == 'd');
        EXPECT_EQ(result.value.back(), clean[name].value.back()) << name;
        EXPECT_EQ(result.tolerance.back(), clean[name].tolerance.back()) << name;
      }
    }
  }
}

TEST(AttentionBound, FreesOnlyTheSequenceThatMayOverflow) {
  const Scalars example{{1e30, 1}, {1e30, 1}, {1, 1}, {1, 1}, {0, 1, 2}, {0, 1, 2}};
  for (const std::string name : {"out", "lse", "dq", "dk", "dv"}) {
    EXPECT_THAT(example[name].tolerance, ElementsAre(INFINITY, Lt(1e-5))) << name;
  }
}

TEST(AttentionBound, ScalesWithTheValues) {
  Scalars small = quarters();
  for (double& value : small.v) value *= 0x1p-60;
  for (const std::string name : {"out", "dq", "dk"}) {
    const double usual = quarters()[name].tolerance[0];
    EXPECT_NEAR(small[name].tolerance[0] * 0x1p60, usual, 1e-6 * usual) << name;
  }
}

TEST(AttentionBound, LoosensForLargeLogitsOnlyWhereKeysCompete) {
  const double u = unit_roundoff(DType::f32);
  Scalars example{{100}, {100, 99}, {1, -1}, {1}, {0, 1}, {0, 2}};
  EXPECT_THAT(example["out"].tolerance, Each(Lt(16 * u)));
  EXPECT_THAT(example["dv"].tolerance, Each(Lt(0.02)));
  example.k = {100, 100};
  EXPECT_THAT(example["out"].tolerance, Each(testing::AllOf(testing::Gt(1e4 * u), Lt(0.01))));
}

TEST(AttentionBound, AllowsNarrowWeightsOnlyToATargetThatDeclaresThem) {
  Scalars example = quarters();
  EXPECT_THAT(example["out"].tolerance, Each(Lt(1e-4)));
  const double lse_tolerance = example["lse"].tolerance[0];
  example.arithmetic = DType::bf16;
  EXPECT_THAT(example["out"].tolerance, Each(DoubleNear(7 * unit_roundoff(DType::bf16), 1e-4)));
  EXPECT_THAT(example["lse"].tolerance, Each(DoubleNear(lse_tolerance, 1e-12)));
}

}  // namespace
}  // namespace wavecheck
