// Every argument that the RoPE operators reject. Each test spoils one part of a valid call.
#include <gtest/gtest.h>

#include <cmath>

#include "kernels/rope/rope.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

struct Arguments {
  Tensor in;
  Tensor out;
  Tensor freqs;
  CosSin tables;
  Tensor offsets;
  RopeImage image;
  Tensor positions;
  RopeOptions options;
  CuropeFrequencies frequencies;

  void resize(const std::vector<std::int64_t>& sizes) { in.layout = out.layout = dense(sizes); }
};

constexpr Direction kForward = Direction::forward;

hipError_t call_rope(const Arguments& a) {
  return rope(a.in, a.freqs, a.out, a.options, kForward, nullptr);
}
hipError_t call_cached(const Arguments& a) {
  return rope_cached(a.in, a.tables, a.out, a.options, kForward, nullptr);
}
hipError_t call_thd(const Arguments& a) {
  return rope_thd(a.in, a.offsets, a.freqs, a.out, a.options, kForward, nullptr);
}
hipError_t call_2d(const Arguments& a) {
  return rope_2d(a.in, a.image, a.out, kForward, nullptr);
}
hipError_t call_curope(const Arguments& a) {
  return curope(a.in, a.positions, a.frequencies, a.out, kForward, nullptr);
}

class RopeArguments : public testing::Test {
 protected:
  RopeArguments() {
    const auto zeros = [&](Scalar scalar, const std::vector<std::int64_t>& sizes) {
      return Tensor{zeros_.data(), scalar, dense(sizes)};
    };
    const Tensor table = zeros(Scalar::f32, {2, 1, 1, 8});
    const Tensor side = zeros(Scalar::f32, {1, 3, 1, 4});
    valid.in = valid.out = zeros(Scalar::f16, {2, 6, 3, 8});
    valid.out.data = results_.data();
    valid.freqs = table;
    valid.tables = {table, table};
    valid.offsets = zeros(Scalar::i32, {2});
    valid.image = {2, 3, {side, side}, {side, side}};
    valid.positions = zeros(Scalar::i64, {2, 6, 2});
  }

  void select(hipError_t (*call)(const Arguments&)) {
    call_ = call;
    EXPECT_EQ(call(valid), hipSuccess);
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
  }

  void expect_rejected(const std::string& words, void (*change)(Arguments&)) const {
    Arguments changed = valid;
    change(changed);
    EXPECT_THAT([&] { return call_(changed); }, is_rejected_with(words));
  }

  Arguments valid;

 private:
  DeviceVector<float> zeros_{std::vector<float>(256)};
  DeviceVector<float> results_{std::vector<float>(256)};
  hipError_t (*call_)(const Arguments&) = nullptr;
};

TEST_F(RopeArguments, InputAndOutput) {
  for (const auto call : {call_rope, call_cached, call_2d, call_curope}) {
    select(call);
    expect_rejected("must have rank 4, not 3", [](auto& a) { a.resize({2, 6, 8}); });
    expect_rejected("fp32, fp16 or bf16", [](auto& a) { a.in.scalar = Scalar::i32; });
    expect_rejected("unknown dtype", [](auto& a) { a.in.scalar = Scalar{99}; });
    expect_rejected("the input's dtype", [](auto& a) { a.out.scalar = Scalar::bf16; });
    expect_rejected("the output is [2,6,2,8] but the input is [2,6,3,8]",
                    [](auto& a) { a.out.layout.sizes[2] = 2; });
    expect_rejected("stride 0 on axis 1", [](auto& a) { a.out.layout.strides[1] = 0; });
    expect_rejected("negative stride", [](auto& a) { a.in.layout.strides[0] = -1; });
    expect_rejected("is null", [](auto& a) { a.out.data = nullptr; });
    expect_rejected("not aligned", [](auto& a) { a.in.data = static_cast<char*>(a.in.data) + 1; });
    expect_rejected("in place", [](auto& a) {
      a.in.data = a.out.data;
      a.in.layout.strides[0] = 0;
    });
  }
}

TEST_F(RopeArguments, Rope) {
  select(call_rope);
  expect_rejected("rope: freqs must be fp32", [](auto& a) { a.freqs.scalar = Scalar::f16; });
  expect_rejected("[rows,1,1,columns]", [](auto& a) { a.freqs.layout.sizes[1] = 2; });
  expect_rejected("[rows,1,1,columns]", [](auto& a) { a.freqs.layout.sizes[2] = 2; });
  expect_rejected("1 rows but needs 2", [](auto& a) { a.freqs.layout.sizes[0] = 1; });
  expect_rejected("even number", [](auto& a) { a.freqs.layout.sizes[3] = 7; });
  expect_rejected("5 pairs", [](auto& a) { a.freqs.layout.sizes[3] = 10; });
  expect_rejected("8 pairs", [](auto& a) { a.options.reuse_freqs = true; });
  expect_rejected("style", [](auto& a) { a.options.style = RopeStyle{2}; });
}

TEST_F(RopeArguments, Cached) {
  select(call_cached);
  expect_rejected("but the sine table is", [](auto& a) { a.tables.sin.layout.sizes[3] = 4; });
  expect_rejected("one dtype", [](auto& a) { a.tables.sin.scalar = Scalar::f16; });
  expect_rejected("fp32 or have the input's dtype",
                  [](auto& a) { a.tables.cos.scalar = a.tables.sin.scalar = Scalar::bf16; });
}

TEST_F(RopeArguments, Thd) {
  valid.resize({2, 3, 8});
  select(call_thd);
  expect_rejected("must have rank 3", [](auto& a) { a.resize({2, 1, 3, 8}); });
  expect_rejected("int32", [](auto& a) { a.offsets.scalar = Scalar::i64; });
  expect_rejected("at least one offset", [](auto& a) { a.offsets.layout.sizes[0] = 0; });
}

TEST_F(RopeArguments, Image) {
  select(call_2d);
  expect_rejected("multiple of 4", [](auto& a) { a.resize({2, 6, 3, 6}); });
  expect_rejected("3 by 3 does not have 6 tokens", [](auto& a) { a.image.height = 3; });
  expect_rejected("2 by 0", [](auto& a) { a.image.width = 0; });
  expect_rejected("-2 by -3", [](auto& a) {
    a.image.height = -2;
    a.image.width = -3;
  });
  expect_rejected("[1,rows,1,columns]", [](auto& a) { a.image.rows.cos.layout.sizes[0] = 2; });
  expect_rejected("2 rows but needs 3", [](auto& a) { a.image.columns.sin.layout.sizes[1] = 2; });
  expect_rejected("must have 2 columns", [](auto& a) { a.resize({2, 6, 3, 4}); });
  expect_rejected("one dtype",
                  [](auto& a) { a.image.rows.cos.scalar = a.image.rows.sin.scalar = Scalar::f16; });
}

TEST_F(RopeArguments, Curope) {
  select(call_curope);
  expect_rejected("multiple of 4", [](auto& a) { a.resize({2, 6, 3, 6}); });
  expect_rejected("int64", [](auto& a) { a.positions.scalar = Scalar::i32; });
  expect_rejected("must be [2,6,2]", [](auto& a) { a.positions.layout.sizes[2] = 1; });
  expect_rejected("base", [](auto& a) { a.frequencies.base = 0; });
  expect_rejected("base", [](auto& a) { a.frequencies.base = INFINITY; });
  expect_rejected("f0", [](auto& a) { a.frequencies.f0 = NAN; });
}

}  // namespace
}  // namespace wavecheck::kernels
