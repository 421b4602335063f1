#include "kernels/roll/roll.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <limits>
#include <random>

#include "kernels/roll/plan.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using List = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;

constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();

std::int64_t count_of(const Layout& layout) {
  std::int64_t count = 1;
  for (int axis = 0; axis < layout.rank; ++axis) count *= layout.sizes[axis];
  return count;
}

/// The definition, one element at a time.
Bytes rolled(const std::uint8_t* in, const RollArguments& arguments, Direction direction) {
  const Layout& layout = arguments.layout;
  const auto unshift = [&](std::int64_t index, std::int64_t shift, std::int64_t extent) {
    const int sign = direction == Direction::forward ? 1 : -1;
    return (index + extent - sign * (shift % extent)) % extent;
  };
  Bytes out;
  const std::int64_t count = count_of(layout);
  for (std::int64_t flat = 0; flat < count; ++flat) {
    std::int64_t rest = arguments.dims.empty() ? unshift(flat, arguments.shifts[0], count) : flat;
    std::int64_t offset = 0;
    for (int axis = layout.rank - 1; axis >= 0; --axis) {
      std::int64_t index = rest % layout.sizes[axis];
      rest /= layout.sizes[axis];
      for (std::size_t k = 0; k < arguments.dims.size(); ++k) {
        if (arguments.dims[k] == axis || arguments.dims[k] == axis - layout.rank) {
          index = unshift(index, arguments.shifts[k], layout.sizes[axis]);
        }
      }
      offset += index * layout.strides[axis] * arguments.element_bytes;
    }
    out.insert(out.end(), in + offset, in + offset + arguments.element_bytes);
  }
  return out;
}

/// The input starts `skew` bytes into its allocation, and ends with it.
void expect_rolls(const Layout& layout, std::int64_t element_bytes, const List& shifts,
                  const List& dims, std::int64_t skew = 0) {
  std::int64_t span = 1;
  for (int axis = 0; axis < layout.rank; ++axis) {
    span += (layout.sizes[axis] - 1) * layout.strides[axis];
  }
  Bytes bytes(skew + span * element_bytes);
  std::ranges::generate(bytes, std::minstd_rand(bytes.size()));
  const DeviceVector in(bytes);

  for (const Direction direction : {Direction::forward, Direction::backward}) {
    const DeviceVector out(Bytes(count_of(layout) * element_bytes));
    const RollArguments arguments{in.data() + skew, layout, element_bytes,
                                  out.data(),       shifts, dims};
    require_success(roll(arguments, direction, nullptr));
    EXPECT_EQ(out.download(), rolled(bytes.data() + skew, arguments, direction))
        << element_bytes << "-byte elements, shifts " << testing::PrintToString(shifts) << ", dims "
        << testing::PrintToString(dims);
  }
}

TEST(Roll, MovesElementsOfAnySize) {
  const Layout transposed{2, {37, 48}, {1, 40}};
  for (const std::int64_t bytes : {1, 2, 3, 4, 6, 8, 12, 16, 17, 24, 48}) {
    for (const Layout& layout : {dense({37, 48}), transposed}) {
      expect_rolls(layout, bytes, {5}, {0});
      expect_rolls(layout, bytes, {5, -16}, {0, 1});
      expect_rolls(layout, bytes, {101}, {});
    }
  }
}

TEST(Roll, MovesElementsLargerThanATile) {
  expect_rolls({2, {2, 3}, {1, 2}}, 5001, {1, 2}, {0, 1});
}

TEST(Roll, AcceptsAnyBaseAddress) {
  for (const std::int64_t skew : {1, 2, 4, 8}) expect_rolls(dense({9, 4}), 16, {2}, {0}, skew);
}

TEST(Roll, RollsEightAxesThatCannotMerge) {
  const Layout reversed{8, {3, 2, 3, 2, 5, 2, 3, 4}, {1, 3, 6, 18, 36, 180, 360, 1080}};
  for (const std::int64_t bytes : {3, 4}) {
    expect_rolls(reversed, bytes, {1, 1, 2, -1, 3, 1, -2, 7}, {0, 1, 2, 3, -4, -3, -2, -1});
    expect_rolls(reversed, bytes, {-1234}, {});
  }
}

TEST(Roll, TransposesAnyOrderOfAxes) {
  // No extent fills a tile's side, and the short ones make a run span several axes.
  const List sizes{3, 21, 2, 37};
  std::array order{0, 1, 2, 3};
  while (std::ranges::next_permutation(order).found) {
    const Layout layout = permuted(sizes, order);
    expect_rolls(layout, 2, {1, -4, 1, 9}, {0, 1, 2, 3});
    expect_rolls(layout, 4, {1001}, {});
  }
}

TEST(Roll, TransposesFewRowsOfManyColumns) {
  for (const std::int64_t bytes : {1, 2, 16})
    expect_rolls({2, {3, 1100}, {1, 3}}, bytes, {1, 7}, {0, 1});
}

TEST(Roll, CopiesAScalar) {
  expect_rolls(dense({}), 12, {kMin}, {});
}

TEST(Roll, TakesShiftsAtTheLimitsOfInt64) {
  for (const std::int64_t shift : {kMin, kMin + 1, kMax}) {
    expect_rolls(dense({5, 11}), 4, {shift}, {1});
    expect_rolls(dense({5, 11}), 4, {shift}, {});
    expect_rolls(dense({5, 11}), 4, {shift, shift, shift}, {0, 0, -2});
  }
}

TEST(Roll, IgnoresTheStrideOfASizeOneAxis) {
  expect_rolls({3, {1, 7, 1}, {kMax, 1, kMin}}, 8, {3, 3}, {0, 1});
}

TEST(Roll, AcceptsNullForAnEmptyTensor) {
  EXPECT_EQ(roll({nullptr, dense({3, 0}), 4, nullptr, {1}, {1}}, Direction::forward, nullptr),
            hipSuccess);
}

/// Arguments that are planned or rejected, and never launched.
class RollPlan : public testing::Test {
 protected:
  [[nodiscard]] RollWalk walk() const { return plan_roll_walk(arguments, Direction::forward); }

  template <typename Change>
  void expect_rejected(const std::string& words, Change change) const {
    RollArguments changed = arguments;
    change(changed);
    EXPECT_THAT([&] { return roll(changed, Direction::forward, nullptr); },
                is_rejected_with(words));
  }

  alignas(16) std::array<char, 32> memory{};
  RollArguments arguments{memory.data(), dense({1, 2, 1000, 98}), 4, &memory[16], {-1}, {1}};
};

TEST_F(RollPlan, MergesAxesAndTakesTheWidestUnit) {
  EXPECT_EQ(walk().rank, 1);
  EXPECT_EQ(walk().unit_bytes, 16);
  arguments.dims = {2};
  EXPECT_EQ(walk().rank, 2);
  EXPECT_EQ(walk().unit_bytes, 8);
  arguments.dims = {3};
  EXPECT_EQ(walk().rank, 2);
  EXPECT_EQ(walk().unit_bytes, 4);
  arguments.out = &memory[17];
  EXPECT_EQ(walk().unit_bytes, 1);
}

TEST_F(RollPlan, TransposesOnlyWhenAnotherAxisIsInnermost) {
  EXPECT_FALSE(plan_roll_transpose(walk()));
  arguments.layout = {2, {1000, 98}, {196, 2}};
  EXPECT_FALSE(plan_roll_transpose(walk()));
  arguments.layout = {2, {1000, 98}, {0, 1}};
  EXPECT_FALSE(plan_roll_transpose(walk()));
  arguments.layout = {2, {1000, 98}, {1, 1000}};
  EXPECT_TRUE(plan_roll_transpose(walk()));
}

TEST_F(RollPlan, TakesShortOffsetsOnlyWhileTheLastOneFits) {
  arguments.layout = {2, {2, 2}, {(std::int64_t{1} << 32) - 2, 1}};
  EXPECT_TRUE(has_short_offsets(walk()));
  ++arguments.layout.strides[0];
  EXPECT_FALSE(has_short_offsets(walk()));
}

TEST_F(RollPlan, RejectsBadShiftsAndAxes) {
  expect_rejected("roll: at least one shift", [](auto& a) { a.shifts = a.dims = {}; });
  expect_rejected("1 shifts for 2 axes", [](auto& a) { a.dims = {0, 1}; });
  expect_rejected("2 shifts for 0 axes", [](auto& a) {
    a.shifts = {1, 2};
    a.dims = {};
  });
  expect_rejected("axis 4 is out of range", [](auto& a) { a.dims = {4}; });
  expect_rejected("axis -5 is out of range", [](auto& a) { a.dims = {-5}; });
  expect_rejected("out of range for rank 0", [](auto& a) { a.layout.rank = 0; });
}

TEST_F(RollPlan, RejectsBadTensors) {
  expect_rejected("element size", [](auto& a) { a.element_bytes = 0; });
  expect_rejected("rank 9", [](auto& a) { a.layout.rank = 9; });
  expect_rejected("rank -1", [](auto& a) { a.layout.rank = -1; });
  expect_rejected("negative size on axis 2", [](auto& a) { a.layout.sizes[2] = -1; });
  expect_rejected("negative stride on axis 3", [](auto& a) { a.layout.strides[3] = -1; });
  expect_rejected("too large", [](auto& a) { a.layout.strides[1] = kMax; });
  expect_rejected("too large", [](auto& a) { a.layout = {2, {kMax, kMax}, {0, 0}}; });
  expect_rejected("the input is null", [](auto& a) { a.in = nullptr; });
  expect_rejected("the output is null", [](auto& a) { a.out = nullptr; });
  expect_rejected("must not be the input", [](auto& a) { a.in = a.out; });
}

}  // namespace
}  // namespace wavecheck::kernels
