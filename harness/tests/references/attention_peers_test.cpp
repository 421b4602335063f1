// The reference of varlen_attention against other implementations, run a sequence at a time on
// generated cases: fp64 ones test its values, and narrower ones that its bound is fair.
#include <ATen/TensorOperators.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "harness/case/data.hpp"
#include "harness/tests/references/literal.hpp"
#include "harness/tests/support/cases.hpp"

namespace wavecheck {
namespace {

constexpr int kCases = 120;

/// One sequence with at least one pair. Tensors are [Hq, tokens, D] in fp64, keys and values too.
struct Sequence {
  at::Tensor q, k, v, grad;
  at::Tensor mask;
  double scale;
  bool is_causal;  ///< In libtorch's top-left sense, which is ours for equal lengths.
  at::ScalarType storage;
};

/// By name. `dk` and `dv` are for each query head.
using Results = std::map<std::string, at::Tensor>;
using Peer = Results (*)(const Sequence&);

Results sdpa(const Sequence& sequence, at::ScalarType type) {
  const auto leaf = [&](const at::Tensor& input) {
    return input.to(type).detach().requires_grad_();
  };
  const at::Tensor q = leaf(sequence.q);
  const at::Tensor k = leaf(sequence.k);
  const at::Tensor v = leaf(sequence.v);
  const auto mask = sequence.is_causal ? std::nullopt : std::optional(sequence.mask);
  const at::Tensor out =
      at::scaled_dot_product_attention(q, k, v, mask, 0, sequence.is_causal, sequence.scale);
  out.backward(sequence.grad.to(type));
  const at::Tensor logits =
      (q.matmul(k.mT()) * sequence.scale).masked_fill(~sequence.mask, -INFINITY);
  return {{"out", out},
          {"lse", logits.logsumexp(-1, true)},
          {"dq", q.grad()},
          {"dk", k.grad()},
          {"dv", v.grad()}};
}

/// Flash attention at its least accurate: a key a tile, base 2, and P, E and out rounded to
/// storage.
Results flash(const Sequence& sequence) {
  const auto stored = [&](const at::Tensor& x) { return x.to(sequence.storage).to(at::kFloat); };
  const at::Tensor q = stored(sequence.q);
  const at::Tensor k = stored(sequence.k);
  const at::Tensor v = stored(sequence.v);
  const at::Tensor grad = stored(sequence.grad);
  const at::Tensor logits = (q.matmul(k.mT()) * (sequence.scale * std::numbers::log2e))
                                .masked_fill(~sequence.mask, -INFINITY);
  at::Tensor peak = at::full({}, std::numeric_limits<float>::lowest(), at::kFloat);
  at::Tensor total = q.new_zeros({});
  at::Tensor sum = total;
  for (std::int64_t key = 0; key < k.size(1); ++key) {
    const at::Tensor logit = logits.narrow(2, key, 1);
    const at::Tensor next = logit.maximum(peak);
    const at::Tensor rescale = (peak - next).exp2();
    const at::Tensor weight = (logit - next).exp2();
    total = total * rescale + weight;
    sum = sum * rescale + stored(weight) * v.narrow(1, key, 1);
    peak = next;
  }
  total = total.clamp_min(1);  // For rows with no key.
  const at::Tensor out = stored(sum / total);
  const at::Tensor lse = (peak + total.log2()) * std::numbers::ln2;
  const at::Tensor p = (logits - lse * std::numbers::log2e).exp2().masked_fill(~sequence.mask, 0);
  const at::Tensor e = stored(p * (grad.matmul(v.mT()) - (grad * out).sum(-1, true)));
  return {{"out", out},
          {"lse", lse},
          {"dq", e.matmul(k) * sequence.scale},
          {"dk", e.mT().matmul(q) * sequence.scale},
          {"dv", stored(p).mT().matmul(grad)}};
}

/// The peer's results for a whole case, in the reference's layouts.
Results run(Peer peer, const Case& subject, const HostTensors& inputs) {
  const auto by_head = [&](const char* name) { return as_fp64(inputs.at(name)).transpose(0, 1); };
  const at::Tensor q = by_head("q");
  const at::Tensor grad = by_head("grad");
  const std::int64_t kv_heads = by_head("k").size(0);
  const at::Tensor k = by_head("k").repeat_interleave(q.size(0) / kv_heads, 0);
  const at::Tensor v = by_head("v").repeat_interleave(q.size(0) / kv_heads, 0);
  const Numbers cu_q = inputs.at("cu_q").widened();
  const Numbers cu_k = inputs.at("cu_k").widened();
  const std::int64_t left = subject.integer("window_left");
  const std::int64_t right = subject.integer("window_right");
  const double scale =
      subject.real("scale") != 0 ? subject.real("scale") : 1 / std::sqrt(q.size(2));
  const std::map<DType, at::ScalarType> types{
      {DType::f32, at::kFloat}, {DType::f16, at::kHalf}, {DType::bf16, at::kBFloat16}};

  Results all{{"out", q.new_zeros(q.sizes())},
              {"lse", q.new_zeros({q.size(0), q.size(1), 1})},
              {"dq", q.new_zeros(q.sizes())},
              {"dk", k.new_zeros(k.sizes())},
              {"dv", k.new_zeros(k.sizes())}};
  for (std::size_t i = 0; i + 1 < cu_q.size(); ++i) {
    const auto queries = [&](const at::Tensor& x) { return x.slice(1, cu_q[i], cu_q[i + 1]); };
    const auto keys = [&](const at::Tensor& x) { return x.slice(1, cu_k[i], cu_k[i + 1]); };
    at::Tensor mask = at::ones({queries(q).size(1), keys(k).size(1)}, at::kBool);
    if (mask.numel() == 0) continue;
    const std::int64_t shift = mask.size(1) - mask.size(0);
    if (left >= 0) mask = mask.triu(shift - left);
    if (right >= 0) mask = mask.tril(shift + right);
    const Sequence sequence{queries(q),
                            keys(k),
                            keys(v),
                            queries(grad),
                            mask,
                            scale,
                            shift == 0 && left == -1 && right == 0,
                            types.at(inputs.at("q").dtype)};
    for (const auto& [name, result] : peer(sequence)) {
      (name == "dk" || name == "dv" ? keys(all[name]) : queries(all[name])).copy_(result.detach());
    }
  }
  for (auto& [name, result] : all) {
    if (name == "dk" || name == "dv") result = result.unflatten(0, {kv_heads, -1}).sum(1);
    if (name != "lse") result = result.transpose(0, 1);
  }
  return all;
}

/// The largest share of the bound that the peer uses, over all the cases.
double largest_share(Peer peer, bool rounds_each_step, double allowed) {
  const Operator& op = operator_named("varlen_attention");
  double largest = 0;
  for (const Case& subject : run_cases(op, kCases)) {
    const HostTensors inputs = make_inputs(op.signature, subject);
    if (inputs.at("q").count() == 0 || inputs.at("k").count() == 0) continue;
    const Results results = run(peer, subject, inputs);
    const DType arithmetic = rounds_each_step ? inputs.at("q").dtype : DType::f32;
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      const auto estimates = op.oracle->estimate({op.signature, subject, pass, arithmetic}, inputs);
      for (std::size_t r = 0; r < estimates.size(); ++r) {
        const std::string& name = op.signature.results_of(pass)[r].name;
        const Expected expected =
            expected_from(estimates[r], arithmetic, name == "out" ? arithmetic : DType::f32);
        const Numbers actual = numbers_of(results.at(name));
        for (std::size_t i = 0; i < actual.size(); ++i) {
          if (std::isinf(expected.tolerance[i]) || actual[i] == expected.value[i]) continue;
          const double share = std::abs(actual[i] - expected.value[i]) / expected.tolerance[i];
          if (!(share <= allowed)) {
            ADD_FAILURE() << name << '[' << i << "] is " << actual[i] << ", not "
                          << expected.value[i] << " +/- " << expected.tolerance[i] << " in "
                          << testing::PrintToString(subject);
            break;
          }
          largest = std::max(largest, share);
        }
      }
    }
  }
  return largest;
}

TEST(AttentionReference, AgreesWithLibtorchInFp64) {
  const Peer peer = [](const Sequence& sequence) { return sdpa(sequence, at::kDouble); };
  EXPECT_GT(largest_share(peer, false, 1e-6), 0);
}

TEST(AttentionBound, HoldsLibtorchInFp32) {
  const Peer peer = [](const Sequence& sequence) { return sdpa(sequence, at::kFloat); };
  EXPECT_GT(largest_share(peer, false, 1), 0.05);
}

TEST(AttentionBound, HoldsFlashAttentionThatRoundsEachStep) {
  EXPECT_GT(largest_share(flash, true, 1), 0.5);
}

}  // namespace
}  // namespace wavecheck
