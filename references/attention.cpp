// Attention over packed sequences, as one attention over all the tokens with one explicit mask:
//
//   z = scale <q, k>     lse = log(sum of exp(z) over the visible keys)     out = exp(z - lse) v
//
// The gradients come from autograd.
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>

#include <cmath>
#include <limits>

#include "references/attention_bound.hpp"
#include "references/references.hpp"
#include "references/whole.hpp"

namespace wavecheck {
namespace references {
namespace {

constexpr std::int64_t kNoBound = -1;
/// Stands for the logit of a hidden pair. With -infinity, a row that sees no key would be NaN.
constexpr double kHidden = -1e300;
/// The least log-weight. It is nothing beside fp32's range, and keeps slow subnormals out of fp64.
constexpr double kLeastExponent = -300;

/// Where each packed token stands.
struct Tokens {
  at::Tensor sequence;
  at::Tensor from_end;  ///< -1 for the last of its sequence: windows are anchored bottom-right.
};

Tokens tokens_of(const at::Tensor& offsets, std::int64_t count) {
  const at::Tensor token = at::arange(count, at::kLong);
  const at::Tensor ends = offsets.slice(0, 1);
  const at::Tensor sequence = (ends <= token.unsqueeze(1)).sum(1);
  return {sequence, token - ends.index_select(0, sequence)};
}

at::Tensor in_window(const Case& subject, const Tokens& queries, const Tokens& keys) {
  const auto reach = [&](const char* side) {
    const std::int64_t bound = subject.integer(side);
    return bound == kNoBound ? std::numeric_limits<std::int64_t>::max() : bound;
  };
  const at::Tensor ahead = keys.from_end - queries.from_end.unsqueeze(1);
  return (ahead >= -reach("window_left")) & (ahead <= reach("window_right"));
}

/// Hands out inputs with their non-finite elements zeroed, because the mask's zeros would not stop
/// those, and remembers the sequences that held them.
class Quarantine {
 public:
  explicit Quarantine(Arguments& arguments)
      : arguments_(arguments),
        counts_(arguments.tensor("cu_q").new_zeros({arguments.tensor("cu_q").numel()})) {}

  /// An element that is larger than `limit` counts as infinite.
  at::Tensor clean(const std::string& name, const Tokens& tokens,
                   double limit = std::numeric_limits<float>::max()) {
    const at::Tensor& input = arguments_.tensor(name);
    const at::Tensor fits = input.abs() <= limit;
    counts_.index_add_(0, tokens.sequence, fits.logical_not().sum({1, 2}));
    return input.where(fits, 0);
  }

  /// A result of the bound as [tokens, heads, columns], unconstrained in those sequences.
  [[nodiscard]] Elements release(const Elements& bound, const Tokens& tokens) const {
    const auto packed = [&](const at::Tensor& tensor) {
      return tensor.expand_as(bound.value).flatten(0, 1).transpose(0, 1);
    };
    const at::Tensor held = (counts_.index_select(0, tokens.sequence) > 0).unsqueeze(1);
    // Adding 0 turns -0 into 0.
    return {packed(bound.value + 0.0), packed(bound.magnitude.masked_fill(held, INFINITY)),
            packed(bound.steps), packed(bound.slack)};
  }

 private:
  Arguments& arguments_;
  at::Tensor counts_;
};

/// [tokens, heads, D] as [Hkv, group, tokens, D].
at::Tensor by_head(const at::Tensor& packed, std::int64_t kv_heads) {
  return packed.transpose(0, 1).unflatten(0, {kv_heads, -1}).contiguous();
}

/// Completes `pass` from its inputs and masks. Returns `out` with its autograd history.
at::Tensor attend(Attention& pass, const at::Tensor& q, const at::Tensor& k, const at::Tensor& v) {
  const at::Tensor logits = (q * pass.scale).matmul(k.mT());
  const at::Tensor masked = logits.masked_fill(pass.visible == 0, kHidden);
  // A row's weights do not depend on what is subtracted, so it needs no gradient.
  const at::Tensor peak = masked.detach().amax(-1, true);
  const at::Tensor raised = (masked - peak).clamp_min(kLeastExponent).exp();
  const at::Tensor total = raised.sum(-1, true);
  const at::Tensor weights = raised * pass.visible / total;
  at::Tensor out = weights.matmul(v);

  pass.q = q.detach();
  pass.k = k.detach();
  pass.v = v.detach();
  pass.logits = logits.detach();
  pass.peak = peak.masked_fill(peak == kHidden, 0);
  pass.lse = pass.peak + total.detach().log();
  pass.weights = weights.detach();
  pass.out = out.detach();
  return out;
}

/// With no query or no key, everything is exactly 0 but the log-sum-exp.
Results without_pairs() {
  return {{"out", {}},
          {"lse", {.value = {}, .magnitude = at::full({}, INFINITY, at::kDouble)}},
          {"dq", {}},
          {"dk", {}},
          {"dv", {}}};
}

Elements heads_first(const Elements& lse) {
  const auto turned = [](const at::Tensor& column) { return column.squeeze(2).t(); };
  return {turned(lse.value), turned(lse.magnitude), turned(lse.steps), turned(lse.slack)};
}

Results varlen_attention(Arguments& arguments, Pass pass) {
  const Case& subject = arguments.subject();
  const Integers& q_shape = subject.tensor("q").shape;
  const Integers& k_shape = subject.tensor("k").shape;
  if (element_count(q_shape) == 0 || element_count(k_shape) == 0) return without_pairs();

  const Tokens queries = tokens_of(arguments.tensor("cu_q"), q_shape[0]);
  const Tokens keys = tokens_of(arguments.tensor("cu_k"), k_shape[0]);
  Attention exact;
  const double given = subject.real("scale");
  exact.scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(q_shape[2]));
  exact.together = queries.sequence.unsqueeze(1) == keys.sequence;
  exact.visible = (exact.together & in_window(subject, queries, keys)).to(at::kDouble);

  Quarantine quarantine(arguments);
  const auto leaf = [&](const at::Tensor& packed) {
    return by_head(packed, k_shape[1]).requires_grad_(pass == Pass::backward);
  };
  const at::Tensor q = leaf(quarantine.clean("q", queries, largest_scalable(exact.scale)));
  const at::Tensor k = leaf(quarantine.clean("k", keys, largest_scalable(exact.scale)));
  const at::Tensor v = leaf(quarantine.clean("v", keys));
  const at::Tensor out = attend(exact, q, k, v);
  if (pass == Pass::forward) {
    const OutputBounds bounds = bound_outputs(exact, arguments.arithmetic());
    return {{"out", quarantine.release(bounds.out, queries)},
            {"lse", heads_first(quarantine.release(bounds.lse, queries))}};
  }

  const at::Tensor grad = by_head(quarantine.clean("grad", queries), k_shape[1]);
  out.backward(grad);
  const GradientBounds bounds =
      bound_gradients(exact, arguments.arithmetic(), grad, q.grad(), k.grad(), v.grad());
  return {{"dq", quarantine.release(bounds.dq, queries)},
          {"dk", quarantine.release(bounds.dk, keys)},
          {"dv", quarantine.release(bounds.dv, keys)}};
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> varlen_attention_reference() {
  return references::whole_reference(references::varlen_attention);
}

}  // namespace wavecheck
