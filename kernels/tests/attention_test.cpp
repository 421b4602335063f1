// Attention on examples worked by hand, and on arguments that generated cases do not reach.
#include "kernels/attention/attention.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// One head. The offsets give the lengths, and `q`, `k`, `v` and `grad` hold a row for each token.
struct Problem {
  std::int64_t head_size = 1;
  std::vector<std::int32_t> cu_q;
  std::vector<std::int32_t> cu_k;
  std::vector<float> q;
  std::vector<float> k;
  std::vector<float> v;
  std::vector<float> grad;
  AttentionOptions options;
};

struct Answer {
  std::vector<float> out;
  std::vector<float> lse;
  std::vector<float> dq;
  std::vector<float> dk;
  std::vector<float> dv;
};

/// Runs both passes, into memory that starts as NaN.
Answer solve(const Problem& problem) {
  const auto poison = [](std::size_t size) { return DeviceVector(std::vector<float>(size, NAN)); };
  const std::int64_t d = problem.head_size;
  const auto tq = static_cast<std::int64_t>(problem.q.size()) / d;
  const auto tk = static_cast<std::int64_t>(problem.k.size()) / d;
  const auto tensor = [&](const DeviceVector<float>& values, std::int64_t tokens) {
    return Tensor{values.data(), Scalar::f32, dense({tokens, 1, d})};
  };
  const DeviceVector q(problem.q), k(problem.k), v(problem.v), grad(problem.grad);
  const DeviceVector cu_q(problem.cu_q), cu_k(problem.cu_k);
  const auto out = poison(tq * d), lse = poison(tq), workspace = poison(tq);
  const auto dq = poison(tq * d), dk = poison(tk * d), dv = poison(tk * d);

  const Layout offsets = dense({static_cast<std::int64_t>(problem.cu_q.size())});
  const AttentionInputs inputs{tensor(q, tq),
                               tensor(k, tk),
                               tensor(v, tk),
                               {cu_q.data(), Scalar::i32, offsets},
                               {cu_k.data(), Scalar::i32, offsets},
                               tq,
                               tk};
  const AttentionResults results{tensor(out, tq), {lse.data(), Scalar::f32, dense({1, tq})}};
  require_success(varlen_attention(inputs, problem.options, results, nullptr));
  require_success(varlen_attention_backward(inputs, problem.options, results, tensor(grad, tq),
                                            {tensor(dq, tq), tensor(dk, tk), tensor(dv, tk)},
                                            workspace.data(), nullptr));
  return {out.download(), lse.download(), dq.download(), dk.download(), dv.download()};
}

/// A few fp32 roundoffs of the values, below 16, in these examples.
auto is_near(const std::vector<float>& values) {
  return testing::Pointwise(testing::FloatNear(4e-6F), values);
}

std::vector<float> ripple(std::size_t size, float frequency) {
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = std::sin(frequency * static_cast<float>(i));
  return values;
}

Problem one_sequence(int queries, int keys, std::int64_t d) {
  return {d,
          {0, queries},
          {0, keys},
          ripple(queries * d, 1.1F),
          ripple(keys * d, 2.3F),
          ripple(keys * d, 0.7F),
          ripple(queries * d, 1.9F),
          {}};
}

std::vector<std::uint32_t> bits_of(const Answer& answer) {
  std::vector<std::uint32_t> bits;
  for (const auto* result : {&answer.out, &answer.lse, &answer.dq, &answer.dk, &answer.dv}) {
    for (const float value : *result) bits.push_back(std::bit_cast<std::uint32_t>(value));
  }
  return bits;
}

TEST(Attention, MatchesACausalExample) {
  // Of three queries, the first sees no key, the second sees one, and the last weighs two 1 to 3.
  const float ln3 = std::log(3.0F);
  const Answer answer =
      solve({1, {0, 3}, {0, 2}, {5, 7, 2}, {0, ln3}, {4, 8}, {9, 2, 1}, {0.5, kNoBound, 0}});
  EXPECT_THAT(answer.out, is_near({0, 4, 7}));
  EXPECT_THAT(answer.lse, is_near({-kInfinity, 0, 2 * std::numbers::ln2_v<float>}));
  EXPECT_THAT(answer.dq, is_near({0, 0, 0.375F * ln3}));
  EXPECT_THAT(answer.dk, is_near({-0.75, 0.75}));
  EXPECT_THAT(answer.dv, is_near({2.25, 0.75}));
}

TEST(Attention, TakesAScaleOfZeroLiterally) {
  const Answer answer = solve({1, {0, 1}, {0, 2}, {3}, {1, 5}, {2, 4}, {1}, {0.0}});
  EXPECT_THAT(answer.out, ElementsAre(3));
  EXPECT_THAT(answer.dv, ElementsAre(0.5, 0.5));
}

TEST(Attention, SurvivesLogitsWhoseRoundoffWouldOverflowExp) {
  const Answer answer =
      solve({1, {0, 1}, {0, 2}, {1.1e15F}, {-1.3e15F, 1.7e15F}, {2, 4}, {3}, {0.3}});
  EXPECT_THAT(answer.out, ElementsAre(4));
  EXPECT_THAT(answer.dq, ElementsAre(0));
  EXPECT_THAT(answer.dk, ElementsAre(0, 0));
  EXPECT_THAT(answer.dv, ElementsAre(0, 3));
}

TEST(Attention, TreatsTheLargestWindowAsNoBound) {
  Problem problem = one_sequence(5, 3, 2);
  const auto unbounded = bits_of(solve(problem));
  problem.options.window_left = problem.options.window_right =
      std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(bits_of(solve(problem)), unbounded);
}

TEST(Attention, GivesTheSameBitsInBlocksOfEverySize) {
  for (const int head_size : {5, 33, 70}) {
    Problem problem = one_sequence(75, 90, head_size);
    problem.options = {-0.4, 21, 3};
    const auto alone = bits_of(solve(problem));
    // Empty neighbours lower the mean length, and with it the bands in a block: from 4 to 2 and 1.
    for (const int neighbours : {1, 9}) {
      problem.cu_q.insert(problem.cu_q.begin(), neighbours, 0);
      problem.cu_k.insert(problem.cu_k.begin(), neighbours, 0);
      EXPECT_EQ(bits_of(solve(problem)), alone) << "head size " << head_size;
    }
  }
}

TEST(Attention, TakesMoreSequencesThanAGridHasRows) {
  // A grid's y and z axes stop at 65,535 on NVIDIA. Empty sequences are the cheapest way past that.
  constexpr int kEmpty = 65'536;
  Problem problem = one_sequence(2, 3, 1);
  const auto alone = bits_of(solve(problem));
  problem.cu_q.insert(problem.cu_q.begin(), kEmpty, 0);
  problem.cu_k.insert(problem.cu_k.begin(), kEmpty, 0);
  EXPECT_EQ(bits_of(solve(problem)), alone);
}

TEST(Attention, WritesEveryResultWhenOneSideIsEmpty) {
  const Answer no_keys = solve(one_sequence(2, 0, 3));
  EXPECT_THAT(no_keys.out, Each(0));
  EXPECT_THAT(no_keys.lse, ElementsAre(-kInfinity, -kInfinity));
  EXPECT_THAT(no_keys.dq, Each(0));
  const Answer no_queries = solve(one_sequence(0, 2, 3));
  EXPECT_THAT(no_queries.dk, Each(0));
  EXPECT_THAT(no_queries.dv, Each(0));
}

TEST(Attention, StaysInBoundsWhateverTheOffsetsHold) {
  constexpr std::int32_t kMost = std::numeric_limits<std::int32_t>::max();
  Problem problem = one_sequence(20, 20, 3);
  problem.cu_q = {-kMost, 18, 18, kMost};
  problem.cu_k = {7, kMost, -1, 3};
  // The emulator fails a launch that leaves an allocation.
  EXPECT_NO_THROW(solve(problem));
}

}  // namespace
}  // namespace wavecheck::kernels
