#include "kernels/indexing/index_put.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/indexing/plan.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using Floats = std::vector<float>;
using List = std::vector<std::int64_t>;

/// The workspace is poisoned, misaligned, and ends with its allocation.
void accumulate(const IndexPutArguments& arguments) {
  const std::size_t bytes = index_put_workspace_bytes(arguments);
  const DeviceVector<std::uint8_t> workspace(std::vector<std::uint8_t>(bytes + 1, 0xff));
  require_success(index_put_accumulate(arguments, {workspace.data() + 1, bytes}, nullptr));
}

Floats unit_floats(std::int64_t count) {
  std::mt19937 random(count);
  Floats floats(count);
  for (float& value : floats) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return floats;
}

List random_rows(std::int64_t count, std::int64_t rows) {
  std::mt19937 random(count);
  List index(count);
  for (std::int64_t& row : index) row = static_cast<std::int64_t>(random() % rows);
  return index;
}

/// The documented order of summation.
float tree_sum(Floats terms) {
  while (terms.size() > 1) {
    Floats sums(ceil_div(terms.size(), indexing::kChunkTerms));
    for (std::size_t k = 0; k < terms.size(); ++k) sums[k / indexing::kChunkTerms] += terms[k];
    terms = sums;
  }
  return terms.front();
}

/// Compares dst[index] += values, on [rows, width], with tree_sum. Returns the plan that was used.
indexing::Plan expect_sums(const List& index, std::int64_t rows, std::int64_t width,
                           bool transpose_values = false) {
  const auto count = static_cast<std::int64_t>(index.size());
  const Layout layout =
      transpose_values ? Layout{2, {count, width}, {1, count}} : dense({count, width});
  const Floats values = unit_floats(count * width);
  Floats expected = unit_floats(rows * width);
  const DeviceVector<float> dst(expected);
  const DeviceVector<float> device_values(values);
  const DeviceVector<std::int64_t> device_index(index);

  IndexPutArguments arguments;
  arguments.dst = {dst.data(), Scalar::f32, dense({rows, width})};
  arguments.indices[0] = Tensor{device_index.data(), Scalar::i64, dense({count})};
  arguments.values = {device_values.data(), Scalar::f32, layout};
  accumulate(arguments);

  std::vector<Floats> terms(expected.size());
  for (std::int64_t k = 0; k < count; ++k) {
    for (std::int64_t column = 0; column < width; ++column) {
      terms[index[k] * width + column].push_back(
          values[k * layout.strides[0] + column * layout.strides[1]]);
    }
  }
  for (std::size_t at = 0; at < expected.size(); ++at) {
    if (!terms[at].empty()) expected[at] += tree_sum(terms[at]);
  }
  EXPECT_EQ(dst.download(), expected) << count << " indices into " << rows << " x " << width;
  return indexing::plan_index_put(arguments);
}

TEST(IndexPut, SumsOneRunAtEachHeightOfTheTree) {
  int levels = 1;
  for (const std::int64_t full : {32, 32 * 32, 32 * 32 * 32}) {
    EXPECT_EQ(expect_sums(List(full, 1), 2, 1).levels, levels);
    EXPECT_EQ(expect_sums(List(full + 1, 1), 2, 1).levels, ++levels);
  }
}

TEST(IndexPut, SumsARunAlikeWhereverItStarts) {
  // Runs just past a full chunk have the most partial sums for their length.
  List index;
  std::int64_t rows = 0;
  for (const std::int64_t length : {1, 33, 33, 33, 31, 32, 64, 65, 1025, 1025, 2, 1024, 1057}) {
    index.insert(index.end(), length, rows++);
  }
  std::shuffle(index.begin(), index.end(), std::mt19937(index.size()));
  for (const std::int64_t width : {1, 4, 33, 97}) expect_sums(index, rows, width);
}

TEST(IndexPut, SortsOnBothSidesOfEachCountThreshold) {
  using indexing::kMaxOneBlockSort, indexing::kMaxSortBlocks, indexing::kMinSortSpan,
      indexing::kSortGroupBlocks;
  const auto sort_of = [](std::int64_t count) {
    return expect_sums(random_rows(count, 300), 300, 1).sort;
  };
  EXPECT_EQ(sort_of(kMaxOneBlockSort).blocks, 1U);
  EXPECT_GT(sort_of(kMaxOneBlockSort + 1).blocks, 1U);
  EXPECT_EQ(sort_of(kMinSortSpan * kSortGroupBlocks).groups, 1U);
  EXPECT_EQ(sort_of(kMinSortSpan * kSortGroupBlocks + 1).groups, 2U);
  EXPECT_GT(sort_of(kMinSortSpan * kMaxSortBlocks + 1).span, kMinSortSpan);
}

TEST(IndexPut, SortsOnlyTheBitsThatRowsNeed) {
  const List rows_by_passes{1, 256, 65536, 65537};
  for (std::uint32_t passes = 0; passes < rows_by_passes.size(); ++passes) {
    const std::int64_t rows = rows_by_passes[passes];
    EXPECT_EQ(expect_sums(random_rows(2000, rows), rows, 1).sort.passes, passes);
  }
}

TEST(IndexPut, PacksTransposedValuesOnlyWhenTheyAreMany) {
  const auto packs = [](std::int64_t count, std::int64_t width) {
    return expect_sums(random_rows(count, 5), 5, width, true).pack.has_value();
  };
  EXPECT_FALSE(packs(indexing::kMinPackedValues / 2 - 1, 2));
  EXPECT_TRUE(packs(indexing::kMinPackedValues / 2, 2));
  EXPECT_TRUE(packs(257, 65));
  EXPECT_TRUE(packs(3, 6001));
}

TEST(IndexPut, PutsTheIndicesOfNonAdjacentAxesFirstAtRankEight) {
  // Indices of rank 8 make an indexed shape of rank 14, of which the values give the last 7 axes.
  Floats expected(256);
  const Floats values = unit_floats(128);
  const List second{1, 0};
  for (int k = 0; k < 128; ++k) {
    const int slice = k % 64;
    expected[slice / 32 * 128 + second[k / 64] * 64 + slice / 2 % 16 * 4 + 2 + slice % 2] =
        values[k];
  }
  const DeviceVector<float> dst{Floats(256)};
  const DeviceVector<float> device_values(values);
  const DeviceVector<std::int64_t> device_second(second);
  const DeviceVector<std::int32_t> seventh(std::vector<std::int32_t>{-1});

  IndexPutArguments arguments;
  arguments.dst = {dst.data(), Scalar::f32, dense(List(8, 2))};
  arguments.indices[1] = Tensor{device_second.data(), Scalar::i64, dense({1, 1, 1, 1, 1, 1, 1, 2})};
  arguments.indices[6] = Tensor{seventh.data(), Scalar::i32, dense({})};
  arguments.values = {device_values.data(), Scalar::f32, dense(List(7, 2))};
  accumulate(arguments);
  EXPECT_EQ(dst.download(), expected);
}

TEST(IndexPut, TellsApartRowsThatDifferOnlyPastBit32) {
  constexpr std::int64_t kFar = std::int64_t{1} << 32;
  void* memory = nullptr;
  if (hipMalloc(&memory, (kFar + 2) * sizeof(std::uint16_t)) != hipSuccess) {
    static_cast<void>(hipGetLastError());
    GTEST_SKIP() << "the device has no 8 GiB to spare";
  }
  const std::unique_ptr<void, decltype(&hipFree)> owner(memory, &hipFree);
  auto* dst = static_cast<std::uint16_t*>(memory);
  constexpr std::uint16_t kOne = 0x3f80;  // In bf16, as are the next two.
  constexpr std::uint16_t kTwo = 0x4000;
  constexpr std::uint16_t kThree = 0x4040;
  for (const std::int64_t row : {std::int64_t{1}, kFar + 1}) {
    require_success(hipMemset(dst + row, 0, sizeof(*dst)));
  }
  const DeviceVector<std::int64_t> index(List{1, -1, 1, kFar + 1, -1});
  const DeviceVector<std::uint16_t> values(std::vector<std::uint16_t>{kOne});

  IndexPutArguments arguments;
  arguments.dst = {dst, Scalar::bf16, dense({kFar + 2})};
  arguments.indices[0] = Tensor{index.data(), Scalar::i64, dense({5})};
  arguments.values = {values.data(), Scalar::bf16, dense({})};
  accumulate(arguments);
  const auto read = [&](std::int64_t row) {
    std::uint16_t bits = 0;
    require_success(hipMemcpy(&bits, dst + row, sizeof(bits), hipMemcpyDeviceToHost));
    return bits;
  };
  EXPECT_EQ(read(1), kTwo);
  EXPECT_EQ(read(kFar + 1), kThree);
}

TEST(IndexPut, AddsALongSliceInPieces) {
  constexpr std::int64_t kWidth = indexing::kMaxPieceSize + 4;
  const DeviceVector<float> dst{Floats(kWidth, 1)};
  Floats values(kWidth, 2);
  values.back() = 5;
  const DeviceVector<float> device_values(values);
  const DeviceVector<std::int64_t> index(List{0});

  IndexPutArguments arguments;
  arguments.dst = {dst.data(), Scalar::f32, dense({1, kWidth})};
  arguments.indices[0] = Tensor{index.data(), Scalar::i64, dense({})};
  arguments.values = {device_values.data(), Scalar::f32, dense({kWidth})};
  EXPECT_EQ(indexing::plan_geometry(arguments).pieces.size(), 2U);
  accumulate(arguments);
  const Floats result = dst.download();
  EXPECT_EQ(std::count(result.begin(), result.end(), 3), kWidth - 1);
  EXPECT_EQ(result.back(), 6);
}

TEST(IndexPut, KeepsTheSignOfASumOfNegativeZeros) {
  const DeviceVector<float> dst(Floats{-0.0F});
  const DeviceVector<float> values(Floats{-0.0F});
  const DeviceVector<std::int64_t> index(List(40, 0));
  IndexPutArguments arguments;
  arguments.dst = {dst.data(), Scalar::f32, dense({1})};
  arguments.indices[0] = Tensor{index.data(), Scalar::i64, dense({40})};
  arguments.values = {values.data(), Scalar::f32, dense({})};
  accumulate(arguments);
  EXPECT_TRUE(std::signbit(dst.download().front()));
}

}  // namespace
}  // namespace wavecheck::kernels
