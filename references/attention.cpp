// Attention over packed sequences, as one attention over all the tokens with one explicit mask:
//
//   z = scale <q, k>     lse = log(sum of exp(z) over the visible keys)     out = exp(z - lse) v
//
// The gradients come from autograd.
#include <ATen/ops/arange.h>
#include <ATen/ops/full.h>
#include <c10/core/InferenceMode.h>

#include <cmath>
#include <limits>
#include <optional>

#include "harness/base/hash.hpp"
#include "references/attention_bound.hpp"
#include "references/formula.hpp"
#include "references/references.hpp"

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

/// The tokens and heads that are computed: all, or where a part will do, those of one sequence and
/// one key head, and of a very long sequence only some queries.
class Scope {
 public:
  Scope(Arguments& arguments, const Tokens& queries, const Tokens& keys)
      : q_shape_(arguments.subject().tensor("q").shape),
        k_shape_(arguments.subject().tensor("k").shape) {
    const std::int64_t group = q_shape_[1] / k_shape_[1];
    if (!arguments.accepts_parts() || q_shape_[0] * k_shape_[0] * q_shape_[1] <= kEnoughPairs)
      return;
    const std::uint64_t key = arguments.subject().data_seed;
    // A sequence is chosen by a token, so that the long ones have most chance.
    const Tokens& longer = q_shape_[0] >= k_shape_[0] ? queries : keys;
    const at::Tensor sequence =
        longer.sequence[static_cast<std::int64_t>(key % longer.sequence.numel())];
    const at::Tensor own_queries = (queries.sequence == sequence).nonzero().flatten();
    const at::Tensor own_keys = (keys.sequence == sequence).nonzero().flatten();
    if (own_queries.numel() == 0 || own_keys.numel() == 0) return;
    const std::int64_t affordable = kEnoughPairs / (own_keys.numel() * group);
    has_every_query_ = affordable >= own_queries.numel();
    queries_ = own_queries.index_select(0, arguments.some_of(own_queries.numel(), affordable));
    keys_ = own_keys;
    const auto head = static_cast<std::int64_t>(mix(key) % k_shape_[1]);
    query_heads_ = at::arange(head * group, (head + 1) * group, at::kLong);
    key_heads_ = at::arange(head, head + 1, at::kLong);
  }

  enum class Side : std::uint8_t { queries, keys };

  [[nodiscard]] bool is_part() const { return keys_.defined(); }
  [[nodiscard]] std::int64_t key_heads() const { return is_part() ? 1 : k_shape_[1]; }

  [[nodiscard]] Tokens of(const Tokens& all, Side side) const {
    if (!is_part()) return all;
    return {all.sequence.index_select(0, tokens(side)), all.from_end.index_select(0, tokens(side))};
  }
  /// `packed` is [tokens, heads, D].
  [[nodiscard]] at::Tensor of(const at::Tensor& packed, Side side) const {
    return is_part() ? packed.index_select(0, tokens(side)).index_select(1, heads(side)) : packed;
  }

  /// A result that is shaped like the queries or the keys, with its places.
  [[nodiscard]] Elements placed(Elements part, Side side) const {
    if (!is_part()) return part;
    // The gradient of a key is a sum over every query.
    if (side == Side::keys && !has_every_query_)
      return {.value = {}, .places = keys_.slice(0, 0, 0)};
    const Integers& shape = side == Side::queries ? q_shape_ : k_shape_;
    part.places =
        (tokens(side).view({-1, 1, 1}) * shape[1] + heads(side).view({-1, 1})) * shape[2] +
        at::arange(shape[2], at::kLong);
    return part;
  }
  /// The same for one of [heads, queries].
  [[nodiscard]] Elements placed_by_head(Elements part) const {
    if (is_part()) part.places = query_heads_.view({-1, 1}) * q_shape_[0] + queries_;
    return part;
  }

 private:
  static constexpr std::int64_t kEnoughPairs = 1 << 20;

  [[nodiscard]] const at::Tensor& tokens(Side side) const {
    return side == Side::queries ? queries_ : keys_;
  }
  [[nodiscard]] const at::Tensor& heads(Side side) const {
    return side == Side::queries ? query_heads_ : key_heads_;
  }

  Integers q_shape_, k_shape_;
  at::Tensor queries_, keys_, query_heads_, key_heads_;
  bool has_every_query_ = true;
};

/// Hands out inputs with their non-finite elements zeroed, because the mask's zeros would not stop
/// those, and remembers the sequences that held them.
class Quarantine {
 public:
  explicit Quarantine(const at::Tensor& offsets) : counts_(offsets.new_zeros({offsets.numel()})) {}

  /// An element that is larger than `limit` counts as infinite.
  at::Tensor clean(const at::Tensor& input, const Tokens& tokens, double limit) {
    const at::Tensor size = input.abs();
    if (size.max().item<double>() <= limit) return input;
    const at::Tensor fits = size <= limit;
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

  // Autograd's bookkeeping is much of the cost of a small tensor.
  std::optional<c10::InferenceMode> unrecorded;
  if (pass == Pass::forward) unrecorded.emplace();
  using Side = Scope::Side;
  const Tokens all_queries = tokens_of(arguments.tensor("cu_q"), q_shape[0]);
  const Tokens all_keys = tokens_of(arguments.tensor("cu_k"), k_shape[0]);
  const Scope scope(arguments, all_queries, all_keys);
  const Tokens queries = scope.of(all_queries, Side::queries);
  const Tokens keys = scope.of(all_keys, Side::keys);
  Attention exact;
  const double given = subject.real("scale");
  exact.scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(q_shape[2]));
  exact.together = queries.sequence.unsqueeze(1) == keys.sequence;
  exact.visible = (exact.together & in_window(subject, queries, keys)).to(at::kDouble);

  Quarantine quarantine(arguments.tensor("cu_q"));
  const auto tokens = [&](Side side) -> const Tokens& {
    return side == Side::keys ? keys : queries;
  };
  const auto input = [&](const char* name, Side side, double limit) {
    const at::Tensor own = scope.of(arguments.tensor(name), side);
    return by_head(quarantine.clean(own, tokens(side), limit), scope.key_heads());
  };
  const auto result = [&](const Elements& bound, Side side) {
    return scope.placed(quarantine.release(bound, tokens(side)), side);
  };
  constexpr double kLargest = std::numeric_limits<float>::max();
  const at::Tensor q = input("q", Side::queries, largest_scalable(exact.scale));
  const at::Tensor k = input("k", Side::keys, largest_scalable(exact.scale));
  const at::Tensor v = input("v", Side::keys, kLargest);
  for (const at::Tensor& leaf : {q, k, v}) leaf.requires_grad_(pass == Pass::backward);
  const at::Tensor out = attend(exact, q, k, v);
  if (pass == Pass::forward) {
    const OutputBounds bounds = bound_outputs(exact, arguments.arithmetic());
    return {{"out", result(bounds.out, Side::queries)},
            {"lse", scope.placed_by_head(heads_first(quarantine.release(bounds.lse, queries)))}};
  }

  const at::Tensor grad = input("grad", Side::queries, kLargest);
  out.backward(grad);
  unrecorded.emplace();
  const GradientBounds bounds =
      bound_gradients(exact, arguments.arithmetic(), grad, q.grad(), k.grad(), v.grad());
  return {{"dq", result(bounds.dq, Side::queries)},
          {"dk", result(bounds.dk, Side::keys)},
          {"dv", result(bounds.dv, Side::keys)}};
}

}  // namespace
}  // namespace references

std::shared_ptr<const Oracle> varlen_attention_reference() {
  return references::whole_reference(references::varlen_attention);
}

}  // namespace wavecheck
