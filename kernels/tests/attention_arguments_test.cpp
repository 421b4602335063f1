// The arguments that attention rejects. Each check spoils one part of a valid call.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernels/attention/attention.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

struct Call {
  AttentionInputs in;
  AttentionOptions options;
  AttentionResults results;
  Tensor grad;
  AttentionGradients gradients;
  void* workspace = nullptr;

  [[nodiscard]] hipError_t forward() const {
    return varlen_attention(in, options, results, nullptr);
  }
  [[nodiscard]] hipError_t backward() const {
    return varlen_attention_backward(in, options, results, grad, gradients, workspace, nullptr);
  }
};

using Spoil = std::function<void(Call&)>;

class AttentionArguments : public testing::Test {
 protected:
  AttentionArguments() {
    const std::vector<std::int64_t> queries{3, 4, 8};
    const std::vector<std::int64_t> keys{3, 2, 8};
    const Tensor offsets{offsets_.data(), Scalar::i32, dense({3})};
    valid.in = {zeros(queries), zeros(keys), zeros(keys), offsets, offsets, 2, 2};
    valid.results = {zeros(queries), zeros({4, 3}, Scalar::f32)};
    valid.grad = zeros(queries);
    valid.gradients = {zeros(queries), zeros(keys), zeros(keys)};
    valid.workspace = zeros({4, 3}, Scalar::f32).data;
  }

  void forward_rejects(const std::string& words, const Spoil& spoil) const {
    EXPECT_THAT([&] { return spoiled(spoil).forward(); }, is_rejected_with(words));
  }
  void backward_rejects(const std::string& words, const Spoil& spoil) const {
    EXPECT_THAT([&] { return spoiled(spoil).backward(); }, is_rejected_with(words));
  }
  void both_reject(const std::string& words, const Spoil& spoil) const {
    forward_rejects(words, spoil);
    backward_rejects(words, spoil);
  }

  Call valid;

 private:
  [[nodiscard]] Call spoiled(const Spoil& spoil) const {
    Call call = valid;
    spoil(call);
    return call;
  }

  Tensor zeros(const std::vector<std::int64_t>& sizes, Scalar scalar = Scalar::f16) {
    constexpr std::size_t kLargestTensor = 3 * 4 * 8;
    memory_.emplace_back(std::vector<float>(kLargestTensor));
    return {memory_.back().data(), scalar, dense(sizes)};
  }

  DeviceVector<std::int32_t> offsets_{{0, 1, 3}};
  std::vector<DeviceVector<float>> memory_;
};

TEST_F(AttentionArguments, AreValidUnspoiled) {
  EXPECT_EQ(varlen_attention_workspace_bytes(valid.in), 3 * 4 * sizeof(float));
  for (const Scalar out : {Scalar::f16, Scalar::f32}) {
    valid.results.out.scalar = out;
    EXPECT_EQ(valid.forward(), hipSuccess);
    EXPECT_EQ(valid.backward(), hipSuccess);
  }
  EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
}

TEST_F(AttentionArguments, Operands) {
  both_reject("q must have rank 3", [](Call& c) { c.in.q.layout = dense({3, 32}); });
  both_reject("q must be fp32, fp16 or bf16", [](Call& c) { c.in.q.scalar = Scalar::i32; });
  both_reject("k has the wrong dtype", [](Call& c) { c.in.k.scalar = Scalar::bf16; });
  both_reject("k has a negative stride", [](Call& c) { c.in.k.layout.strides[0] = -1; });
  both_reject("v is null", [](Call& c) { c.in.v.data = nullptr; });
  both_reject("k must be [3,2,8], not [3,2,4]", [](Call& c) { c.in.k.layout.sizes[2] = 4; });
  both_reject("v must be [3,2,8], not [2,2,8]", [](Call& c) { c.in.v.layout.sizes[0] = 2; });
  both_reject("the head size is 0", [](Call& c) { c.in.q.layout.sizes[2] = 0; });
  both_reject("the head size is 257", [](Call& c) { c.in.q.layout.sizes[2] = 257; });
  both_reject("at least one head",
              [](Call& c) { c.in.k.layout = c.in.v.layout = dense({3, 0, 8}); });
  both_reject("2 heads do not divide q's 3", [](Call& c) { c.in.q.layout.sizes[1] = 3; });
  both_reject("fewer than 2^31", [](Call& c) { c.in.q.layout.sizes[0] = std::int64_t{1} << 31; });
}

TEST_F(AttentionArguments, Sequences) {
  both_reject("cu_q must be int32", [](Call& c) { c.in.cu_q.scalar = Scalar::i64; });
  both_reject("cu_k must hold from 2", [](Call& c) { c.in.cu_k.layout = dense({1}); });
  both_reject("cu_q is [3] but cu_k is [2]", [](Call& c) { c.in.cu_k.layout = dense({2}); });
  both_reject("max_q is 1, too small", [](Call& c) { c.in.max_q = 1; });
  both_reject("max_k is -1, too small", [](Call& c) { c.in.max_k = -1; });
}

TEST_F(AttentionArguments, Options) {
  both_reject("window_left is -2", [](Call& c) { c.options.window_left = -2; });
  both_reject("window_right is -2", [](Call& c) { c.options.window_right = -2; });
  both_reject("scale must be finite", [](Call& c) { c.options.scale = NAN; });
  both_reject("scale must be finite", [](Call& c) { c.options.scale = -1e39; });
}

TEST_F(AttentionArguments, Results) {
  both_reject("out has the wrong dtype", [](Call& c) { c.results.out.scalar = Scalar::bf16; });
  both_reject("out must be [3,4,8]", [](Call& c) { c.results.out.layout = dense({3, 2, 8}); });
  both_reject("lse has the wrong dtype", [](Call& c) { c.results.lse.scalar = Scalar::f16; });
  both_reject("lse must be [4,3]", [](Call& c) { c.results.lse.layout = dense({3, 4}); });
  forward_rejects("lse has stride 0", [](Call& c) { c.results.lse.layout.strides[0] = 0; });
  forward_rejects("out overlaps an input", [](Call& c) { c.results.out = c.in.q; });
}

TEST_F(AttentionArguments, Gradients) {
  backward_rejects("grad has the wrong dtype", [](Call& c) { c.grad.scalar = Scalar::f32; });
  backward_rejects("dk must be [3,2,8]", [](Call& c) { c.gradients.dk = c.gradients.dq; });
  backward_rejects("dq has stride 0", [](Call& c) { c.gradients.dq.layout.strides[2] = 0; });
  backward_rejects("dv overlaps an input", [](Call& c) { c.gradients.dv = c.in.v; });
  backward_rejects("the workspace is null", [](Call& c) { c.workspace = nullptr; });
  backward_rejects("the workspace is not aligned",
                   [](Call& c) { c.workspace = static_cast<char*>(c.workspace) + 2; });
}

}  // namespace
}  // namespace wavecheck::kernels
