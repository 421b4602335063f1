// What the RoPE kernels promise beyond the operators' contracts.
#include "kernels/rope/rope.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using testing::ElementsAre;
using testing::FloatEq;

std::vector<float> random_floats(std::size_t count) {
  std::minstd_rand engine(count);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(-4.F, 4.F)(engine); });
  return values;
}

/// A rank-4 tensor of fp32 that fills its allocation, given and read back in row-major order.
class Placed {
 public:
  Placed(const std::vector<float>& values, const Layout& layout)
      : layout_(layout), memory_(scattered(values)) {}

  [[nodiscard]] Tensor tensor() const { return {memory_.data(), Scalar::f32, layout_}; }

  [[nodiscard]] std::vector<float> values() const {
    const std::vector<float> memory = memory_.download();
    std::vector<float> values(memory.size());
    for (std::size_t flat = 0; flat < values.size(); ++flat) values[flat] = memory[offset_of(flat)];
    return values;
  }

 private:
  [[nodiscard]] std::int64_t offset_of(std::int64_t flat) const {
    std::int64_t offset = 0;
    for (int axis = layout_.rank - 1; axis >= 0; --axis) {
      offset += flat % layout_.sizes[axis] * layout_.strides[axis];
      flat /= layout_.sizes[axis];
    }
    return offset;
  }

  [[nodiscard]] std::vector<float> scattered(const std::vector<float>& values) const {
    std::vector<float> memory(values.size());
    for (std::size_t flat = 0; flat < values.size(); ++flat) memory[offset_of(flat)] = values[flat];
    return memory;
  }

  Layout layout_;
  DeviceVector<float> memory_;
};

/// Puts the input, the output, both at once and the table in every order of axes.
void expect_same_in_any_order(std::int64_t channels, std::int64_t rotating, RopeStyle style) {
  const std::vector<std::int64_t> sizes{19, 2, 3, channels};
  const std::vector<std::int64_t> table_sizes{sizes[0], 1, 1, rotating};
  const std::vector<float> x = random_floats(sizes[0] * dense(sizes).strides[0]);
  const std::vector<float> angles = random_floats(sizes[0] * rotating);
  const std::vector<float> zeros(x.size());
  const auto run = [&](const Placed& in, const Placed& freqs, const Placed& out) {
    require_success(rope(in.tensor(), freqs.tensor(), out.tensor(), {.style = style},
                         Direction::forward, nullptr));
    return out.values();
  };

  const Placed in(x, dense(sizes));
  const Placed freqs(angles, dense(table_sizes));
  const std::vector<float> expected = run(in, freqs, {zeros, dense(sizes)});
  EXPECT_NE(expected, x);
  std::array order{0, 1, 2, 3};
  while (std::ranges::next_permutation(order).found) {
    SCOPED_TRACE(testing::PrintToString(order));
    const Placed other(x, permuted(sizes, order));
    EXPECT_EQ(run(other, freqs, {zeros, dense(sizes)}), expected);
    EXPECT_EQ(run(in, {angles, permuted(table_sizes, order)}, {zeros, permuted(sizes, order)}),
              expected);
    EXPECT_EQ(run(other, freqs, other), expected);
  }
}

TEST(Rope, GivesTheSameBitsInAnyOrderOfAxes) {
  expect_same_in_any_order(28, 16, RopeStyle::neox);
}

TEST(Rope, GivesTheSameBitsInAnyOrderOfAxesWithOddCounts) {
  expect_same_in_any_order(39, 34, RopeStyle::neox);
  expect_same_in_any_order(39, 34, RopeStyle::gptj);
}

TEST(RopeThd, LeavesTokensWithoutATableRowUnrotated) {
  // Token 0 precedes the first sequence, 3 is past the table's end, and 5 follows the last
  // sequence.
  const DeviceVector<std::int32_t> offsets({1, 4, 4, 5});
  const DeviceVector<float> freqs({1, 2});
  const DeviceVector<float> data({1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0});
  const Tensor t{data.data(), Scalar::f32, dense({6, 1, 2})};
  require_success(rope_thd(t, {offsets.data(), Scalar::i32, dense({4})},
                           {freqs.data(), Scalar::f32, dense({2, 1, 1, 1})}, t,
                           {.reuse_freqs = true}, Direction::forward, nullptr));
  const auto cos = [](float angle) { return FloatEq(std::cos(angle)); };
  const auto sin = [](float angle) { return FloatEq(std::sin(angle)); };
  EXPECT_THAT(data.download(),
              ElementsAre(1, 0, cos(1), sin(1), cos(2), sin(2), 1, 0, cos(1), sin(1), 1, 0));
}

// At these positions one ulp of the angle is many radians, so any further roundoff would show.
TEST(Curope, RoundsItsAngleOnce) {
  constexpr std::int64_t kPairs = 24;
  constexpr CuropeFrequencies kFrequencies{10000, 0.7};
  const std::vector<std::int64_t> places{(std::int64_t{1} << 40) - 1, -987654321987};
  std::vector<float> channels(4 * kPairs);
  std::fill_n(channels.begin(), kPairs, 1.F);
  std::fill_n(channels.begin() + 2 * kPairs, kPairs, 1.F);

  const DeviceVector positions(places);
  const DeviceVector data(channels);
  const Tensor tokens{data.data(), Scalar::f32, dense({1, 1, 1, 4 * kPairs})};
  require_success(curope(tokens, {positions.data(), Scalar::i64, dense({1, 1, 2})}, kFrequencies,
                         tokens, Direction::forward, nullptr));

  channels = data.download();
  for (std::int64_t half = 0; half < 2; ++half) {
    for (std::int64_t i = 0; i < kPairs; ++i) {
      const auto angle =
          static_cast<float>(static_cast<double>(places[half]) * kFrequencies.f0 *
                             std::pow(kFrequencies.base, -static_cast<double>(i) / kPairs));
      EXPECT_FLOAT_EQ(channels[2 * half * kPairs + i], std::cos(angle));
      EXPECT_FLOAT_EQ(channels[(2 * half + 1) * kPairs + i], std::sin(angle));
    }
  }
}

}  // namespace
}  // namespace wavecheck::kernels
