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

TEST(Rope, WritesThroughAnyOutputStrides) {
  const Layout layout = dense({3, 2, 11, 28});
  const std::int64_t count = layout.sizes[0] * layout.strides[0];
  const DeviceVector in(random_floats(count));
  const DeviceVector freqs(random_floats(std::size_t{3} * 16));
  const auto run = [&](const Layout& out_layout) {
    const DeviceVector out{std::vector<float>(count)};
    require_success(rope({in.data(), Scalar::f32, layout},
                         {freqs.data(), Scalar::f32, dense({3, 1, 1, 16})},
                         {out.data(), Scalar::f32, out_layout}, {}, Direction::forward, nullptr));
    const std::vector<float> memory = out.download();
    std::vector<float> values;
    for (std::int64_t flat = 0; flat < count; ++flat) {
      std::int64_t offset = 0;
      for (int axis = 0; axis < layout.rank; ++axis) {
        offset += flat / layout.strides[axis] % layout.sizes[axis] * out_layout.strides[axis];
      }
      values.push_back(memory[offset]);
    }
    return values;
  };

  const std::vector<float> expected = run(layout);
  EXPECT_NE(expected, in.download());
  std::array order{0, 1, 2, 3};
  while (std::ranges::next_permutation(order).found) {
    Layout permuted = layout;
    std::int64_t stride = 1;
    for (int position = 3; position >= 0; --position) {
      permuted.strides[order[position]] = stride;
      stride *= layout.sizes[order[position]];
    }
    EXPECT_EQ(run(permuted), expected) << testing::PrintToString(order);
  }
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
