#include <gtest/gtest.h>

#include <limits>

#include "kernels/indexing/index_put.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using Floats = std::vector<float>;
using List = std::vector<std::int64_t>;

/// A valid call, dst[[0,2,-1]] += values on a [4,2] tensor, for each test to spoil.
class IndexPutArgumentsTest : public testing::Test {
 protected:
  IndexPutArgumentsTest() {
    arguments.dst = {dst.data(), Scalar::f32, dense({4, 2})};
    arguments.indices[0] = Tensor{index.data(), Scalar::i64, dense({3})};
    arguments.values = {values.data(), Scalar::f32, dense({3, 2})};
  }

  void run() const {
    const std::size_t bytes = index_put_workspace_bytes(arguments);
    const DeviceVector<std::uint8_t> workspace(std::vector<std::uint8_t>(bytes + 1, 0xff));
    require_success(index_put_accumulate(arguments, {workspace.data(), bytes}, nullptr));
    require_success(hipDeviceSynchronize());
  }

  void expect_rejected(const std::string& words) const {
    EXPECT_THAT([&] { run(); }, is_rejected_with(words));
  }

  void expect_out_of_range(const std::string& words) const {
    EXPECT_THAT([&] { run(); },
                testing::ThrowsMessage<std::out_of_range>(testing::HasSubstr(words)));
    EXPECT_EQ(dst.download(), Floats(8, 1));
  }

  DeviceVector<float> dst{Floats(8, 1)};
  DeviceVector<std::int64_t> index{List{0, 2, -1}};
  DeviceVector<float> values{Floats{1, 2, 3, 4, 5, 6}};
  IndexPutArguments arguments;
};

TEST_F(IndexPutArgumentsTest, AcceptsTheUnspoiledCall) {
  run();
  EXPECT_EQ(dst.download(), (Floats{2, 3, 1, 1, 4, 5, 6, 7}));
}

TEST_F(IndexPutArgumentsTest, RejectsWrongDtypes) {
  arguments.indices[0]->scalar = Scalar::f32;
  expect_rejected("the index of axis 0 must be int32 or int64");
  arguments.values.scalar = Scalar::f16;
  expect_rejected("values must have the dtype of dst");
  arguments.dst.scalar = Scalar::i32;
  expect_rejected("dst must be fp32, fp16 or bf16");
}

TEST_F(IndexPutArgumentsTest, RejectsMissingAndSurplusIndices) {
  arguments.indices[2] = arguments.indices[0];
  expect_rejected("the index of axis 2 is given, but dst has rank 2");
  arguments.indices = {};
  expect_rejected("at least one index tensor");
}

TEST_F(IndexPutArgumentsTest, RejectsShapesThatDoNotBroadcast) {
  arguments.values.layout = dense({2, 2});
  expect_rejected("values of shape [2,2] do not broadcast to [3,2]");
  arguments.values.layout = dense({1, 3, 2});
  expect_rejected("values of shape [1,3,2] do not broadcast to [3,2]");
  arguments.indices[1] = Tensor{index.data(), Scalar::i64, dense({2})};
  expect_rejected("the index of axis 1, of shape [2], does not broadcast");
}

TEST_F(IndexPutArgumentsTest, RejectsBadViews) {
  arguments.indices[0]->data = nullptr;
  expect_rejected("the index of axis 0 is null");
  arguments.dst.layout.strides[1] = 0;
  expect_rejected("dst overlaps itself");
  arguments.values.data = dst.data();
  expect_rejected("values must not be dst");
  arguments.dst.layout.rank = kMaxRank + 1;
  expect_rejected("dst has rank 9");
}

TEST_F(IndexPutArgumentsTest, RejectsTooManyIndices) {
  arguments.indices[0]->layout = {2, {1 << 16, 1 << 15}, {0, 0}};
  arguments.values.layout = dense({});
  expect_rejected("2^31 indices or more");
}

TEST_F(IndexPutArgumentsTest, RejectsRowsThatOverflowAKey) {
  arguments.dst.layout = dense(List(kMaxRank, 129));
  arguments.indices.fill(Tensor{index.data(), Scalar::i64, dense({})});
  arguments.values.layout = dense({});
  expect_rejected("too many rows");
}

TEST_F(IndexPutArgumentsTest, RejectsAMissingOrShortWorkspace) {
  const std::size_t bytes = index_put_workspace_bytes(arguments);
  const auto with = [&](IndexPutWorkspace workspace) {
    return [this, workspace] { return index_put_accumulate(arguments, workspace, nullptr); };
  };
  EXPECT_THAT(with({nullptr, bytes}), is_rejected_with("the workspace is null"));
  EXPECT_THAT(with({values.data(), bytes - 1}), is_rejected_with("but needs"));
}

TEST_F(IndexPutArgumentsTest, NeedsNoWorkspaceForNoIndices) {
  arguments.indices[0]->layout = dense({0});
  arguments.values.layout = dense({0, 2});
  EXPECT_EQ(index_put_workspace_bytes(arguments), 0U);
  EXPECT_EQ(index_put_accumulate(arguments, {}, nullptr), hipSuccess);
}

TEST_F(IndexPutArgumentsTest, WritesNothingAfterAnIndexOutOfRange) {
  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t bad : List{4, -5, std::int64_t{1} << 32, Limits::min(), Limits::max()}) {
    const DeviceVector<std::int64_t> spoiled(List{0, bad, 9});
    arguments.indices[0]->data = spoiled.data();
    expect_out_of_range("index " + std::to_string(bad) +
                        " is out of range for axis 0 of extent 4, at position 1");
  }
}

TEST_F(IndexPutArgumentsTest, FindsTheLastOfManyIndicesOutOfRangeOnASecondAxis) {
  constexpr std::int64_t kCount = 5000;
  std::vector<std::int32_t> columns(kCount, 1);
  columns.back() = -3;
  const DeviceVector<std::int32_t> spoiled(columns);
  arguments.indices[0]->layout = dense({});
  arguments.indices[1] = Tensor{spoiled.data(), Scalar::i32, dense({kCount})};
  arguments.values.layout = dense({});
  expect_out_of_range("index -3 is out of range for axis 1 of extent 2, at position 4999");
}

TEST_F(IndexPutArgumentsTest, ChecksIndicesIntoAnEmptyTensor) {
  arguments.values.layout = dense({});
  arguments.dst.layout = dense({4, 0});
  EXPECT_NO_THROW(run());
  arguments.dst.layout = dense({2, 0});
  expect_out_of_range("index 2 is out of range for axis 0 of extent 2");
  arguments.dst.layout = dense({0, 2});
  expect_out_of_range("index 0 is out of range for axis 0 of extent 0");
}

TEST_F(IndexPutArgumentsTest, TrustSkipsTheErrorButNotTheCheck) {
  arguments.trust_indices = true;
  arguments.dst.layout = dense({2, 2});
  run();
  EXPECT_EQ(dst.download(), Floats(8, 1));
  arguments.dst.layout = dense({4, 2});
  run();
  EXPECT_EQ(dst.download(), (Floats{2, 3, 1, 1, 4, 5, 6, 7}));
}

}  // namespace
}  // namespace wavecheck::kernels
