// What the binding never asks for: strided results, and an fp32 `out` of bf16 inputs.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "kernels/attention/attention.hpp"
#include "kernels/tests/support.hpp"

namespace wavecheck::kernels {
namespace {

using Bits = std::vector<std::uint16_t>;

constexpr std::int64_t kTokens = 70;
constexpr std::uint16_t kNan = 0x7fff;

Bits bf16_ripple(std::int64_t size, float frequency) {
  Bits bits(size);
  for (std::int64_t i = 0; i < size; ++i) {
    bits[i] = std::bit_cast<std::uint32_t>(std::sin(frequency * static_cast<float>(i * i))) >> 16U;
  }
  return bits;
}

/// Returns dq, dk and dv of one causal bf16 sequence, in a row. The results lie in `layout`.
std::vector<float> gradients(const Layout& layout, Scalar out_scalar) {
  const std::int64_t d = layout.sizes[2];
  const std::int64_t size = kTokens * d;
  const DeviceVector q(bf16_ripple(size, 1.1F)), k(bf16_ripple(size, 2.3F)),
      v(bf16_ripple(size, 0.7F));
  const DeviceVector grad(bf16_ripple(size, 1.9F)), out(Bits(2 * size, kNan)),
      all(Bits(3 * size, kNan));
  const DeviceVector lse(std::vector<float>(kTokens, NAN)), workspace(lse.download());
  const DeviceVector offsets(std::vector<std::int32_t>{0, kTokens});

  const auto input = [&](const auto& values) {
    return Tensor{values.data(), Scalar::bf16, dense({kTokens, 1, d})};
  };
  const auto gradient = [&](int index) {
    return Tensor{all.data() + index * size, Scalar::bf16, layout};
  };
  const Tensor cu{offsets.data(), Scalar::i32, dense({2})};
  const AttentionInputs inputs{input(q), input(k), input(v), cu, cu, kTokens, kTokens};
  const AttentionOptions causal{std::nullopt, kNoBound, 0};
  const AttentionResults results{{out.data(), out_scalar, layout},
                                 {lse.data(), Scalar::f32, dense({1, kTokens})}};
  require_success(varlen_attention(inputs, causal, results, nullptr));
  require_success(varlen_attention_backward(inputs, causal, results, input(grad),
                                            {gradient(0), gradient(1), gradient(2)},
                                            workspace.data(), nullptr));
  const Bits bits = all.download();
  std::vector<float> values;
  for (std::int64_t i = 0; i < 3 * size; ++i) {
    const std::int64_t place =
        i / size * size + i % size / d * layout.strides[0] + i % d * layout.strides[2];
    values.push_back(std::bit_cast<float>(std::uint32_t{bits[place]} << 16U));
  }
  return values;
}

TEST(MatrixAttention, GivesTheSameResultsInAnyLayout) {
  for (const std::int64_t d : {24, 65, 129, 136}) {
    const auto by_channel = gradients(dense({kTokens, 1, d}), Scalar::bf16);
    EXPECT_THAT(emulator::launches().back().kernel, testing::HasSubstr("matrix_dkdv"));
    EXPECT_EQ(gradients(permuted({kTokens, 1, d}, std::array{2, 1, 0}), Scalar::bf16), by_channel);
  }
}

TEST(MatrixAttention, GivesWayToThePortablePathForAnFp32Output) {
  const Layout layout = dense({kTokens, 1, 24});
  const auto unrounded = gradients(layout, Scalar::f32);
  EXPECT_THAT(emulator::launches().back().kernel, testing::HasSubstr("attention_dkdv"));
  // The gradients are below 4, where two units in the last place of bf16 are 2^-5.
  EXPECT_THAT(gradients(layout, Scalar::bf16),
              testing::Pointwise(testing::FloatNear(0x1p-5F), unrounded));
}

}  // namespace
}  // namespace wavecheck::kernels
