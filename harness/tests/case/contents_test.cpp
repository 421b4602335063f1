// Index tensors and ranges of values.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/base/errors.hpp"
#include "harness/case/data.hpp"
#include "harness/case/indices.hpp"
#include "harness/case/numeric.hpp"

namespace wavecheck {
namespace {

constexpr std::uint32_t kDraws = 200;

Integers drawn_indices(const IndexRange& range, std::int64_t n, const Integers& shape,
                       std::uint64_t key, DType dtype = DType::i64) {
  const auto element = indices_in(
      range, {.op = "", .dims = {{"n", n}}, .attributes = {}, .types = {}, .tensors = {}},
      {"index", dtype, shape, {}}, key);
  Integers all(element_count(shape));
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = element(i);
  return all;
}

std::vector<double> values_of(const Case& subject, const TensorParameter& parameter) {
  const Signature signature{
      .name = "", .summary = "", .dims = {}, .types = {}, .tensors = {parameter}};
  return make_input(signature, subject, parameter.name).widened();
}

bool has_no_twins(Integers entries) {
  std::erase(entries, -1);
  return std::set(entries.begin(), entries.end()).size() == entries.size();
}

TEST(Indices, KeepEveryPromise) {
  for (std::uint32_t key = 0; key < 16 * kDraws; ++key) {
    IndexRange range{"2", "n + 2"};
    range.is_sorted = (key & 1U) != 0;
    range.is_unique_in_rows = (key & 2U) != 0;
    range.is_unique = (key & 4U) != 0 && !range.is_sorted;
    if ((key & 8U) != 0) range.padding = -1;
    const std::int64_t length = 1 + key % 13;
    const std::int64_t n = range.padding ? key % 23 : 3 * length + key % 3 * (key % 37);
    const Integers all = drawn_indices(range, n, {3, length}, key);
    for (const std::int64_t index : all)
      ASSERT_TRUE((index >= 2 && index < n + 2) || index == range.padding) << key;
    ASSERT_TRUE(!range.is_unique || has_no_twins(all)) << key;
    for (auto first = all.begin(); first != all.end(); first += length) {
      Integers row(first, first + length);
      ASSERT_TRUE(!range.is_unique_in_rows || has_no_twins(row)) << key;
      std::ranges::replace(row, -1, INT64_MAX);
      ASSERT_TRUE(!range.is_sorted || std::ranges::is_sorted(row)) << key;
    }
  }
}

TEST(Indices, ReachBothEndsOfAHugeRangeAndCollide) {
  constexpr std::int64_t kHuge = (std::int64_t{1} << 32) + 5;
  int firsts = 0;
  int lasts = 0;
  int collisions = 0;
  int unique_lasts = 0;
  for (std::uint32_t key = 0; key < kDraws; ++key) {
    const Integers any = drawn_indices({"0", "n"}, kHuge, {16}, key);
    firsts += static_cast<int>(std::ranges::min(any) == 0);
    lasts += static_cast<int>(std::ranges::max(any) == kHuge - 1);
    collisions += static_cast<int>(std::ranges::count(any, any[0]) == 16);
    const Integers unique = drawn_indices({"0", "n", false, true}, kHuge, {16}, key);
    unique_lasts += static_cast<int>(std::ranges::max(unique) == kHuge - 1);
  }
  EXPECT_GT(std::min({firsts, lasts, unique_lasts}), kDraws / 3);
  EXPECT_GT(collisions, kDraws / 20);
  EXPECT_LE(std::ranges::max(drawn_indices({"0", "n"}, kHuge, {4096}, 3, DType::i32)), INT32_MAX);
}

TEST(Indices, ARangeThatIsTooSmallDeclinesTheCase) {
  EXPECT_THROW(drawn_indices({"0", "n"}, 0, {1}, 1), Unsupported);
  EXPECT_THROW(drawn_indices({"0", "n", false, true}, 5, {2, 3}, 1), Unsupported);
  EXPECT_TRUE(drawn_indices({"0", "n"}, 0, {0}, 1).empty());
}

TEST(ValueRanges, HoldAfterRoundingInEveryMode) {
  for (std::size_t mode = 0; mode < value_mode_names().size(); ++mode) {
    for (const DType dtype : {DType::f32, DType::bf16, DType::f16, DType::e4m3fn}) {
      const Case subject{"", {}, {}, {}, {{"x", dtype, {8, 64}, {}}}, static_cast<ValueMode>(mode)};
      const auto all_of = [&](Fill fill, auto holds) {
        TensorParameter parameter{"x", "T", {}, fill};
        parameter.least = 0.1;
        parameter.most = 0.999;
        return std::ranges::all_of(values_of(subject, parameter), holds);
      };
      EXPECT_TRUE(all_of(Fill::nonnegative, [](double x) { return !(x < 0); })) << mode;
      EXPECT_TRUE(all_of(Fill::positive, [](double x) { return !(x <= 0); })) << mode;
      EXPECT_TRUE(all_of(Fill::between, [](double x) { return x >= 0.1 && x <= 0.999; })) << mode;
      EXPECT_TRUE(all_of(Fill::scale, [](double x) { return x > 0 && x <= 256; })) << mode;
    }
  }
}

TEST(Fp8Inputs, HoldTheLargestCodesAndNan) {
  for (const DType dtype : {DType::e4m3fn, DType::e4m3fnuz, DType::e5m2, DType::e5m2fnuz}) {
    const auto values_in = [&](ValueMode mode) {
      return values_of({"", {}, {}, {}, {{"x", dtype, {256, 2}, {}}}, mode}, {"x", "T", {}});
    };
    const auto [least, most] = std::ranges::minmax(values_in(ValueMode::wide));
    EXPECT_EQ(least, -largest_finite(dtype));
    EXPECT_EQ(most, largest_finite(dtype));
    EXPECT_TRUE(std::ranges::any_of(values_in(ValueMode::nonfinite),
                                    [](double x) { return std::isnan(x); }));
  }
}

}  // namespace
}  // namespace wavecheck
