#include "references/attention_bound.hpp"

#include <ATen/TensorOperators.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "harness/case/numeric.hpp"
#include "references/elementwise.hpp"

namespace wavecheck::references {
namespace {

constexpr double kRoundoff = std::numeric_limits<float>::epsilon() / 2;
constexpr double kSmallest = std::numeric_limits<float>::min();
constexpr double kLargest = std::numeric_limits<float>::max();

// Counts of fp32 unit roundoffs. An ulp is at most two.

/// 2 to form 1 / sqrt(D), and 1 to multiply by it.
constexpr double kScaleRoundoffs = 3;
/// A change between base e and base 2: the constant, and the product.
constexpr double kBaseRoundoffs = 2;
/// A logit's term also has its own product, and the running peak may be scaled apart from it.
constexpr double kLogitRoundoffs = kScaleRoundoffs + kBaseRoundoffs + 2;
/// On a logit's distance from the peak: the subtraction, the base, and the peak's scaling again.
constexpr double kGapRoundoffs = kBaseRoundoffs + 2;
/// HIP and CUDA both give expf and exp2f to 2 ulp.
constexpr double kExpRoundoffs = 4;
/// The fast logarithm is good to 3 ulp, and near 1 to as much in absolute terms.
constexpr double kLogRoundoffs = 6;
/// The fast division is good to 2 ulp.
constexpr double kDivisionRoundoffs = 4;

/// A term of dq or dk is rounded to the target's arithmetic as P, and again as E.
constexpr double kLogitGradientSteps = 2;

/// The steps of a row with no key, which is 0 but may be -0, as 0 times a negative value is. No
/// steps would compare the sign, and a whole one would admit the least subnormal number.
constexpr double kEitherZero = 0.5;

/// Once a row's sum may be off by this factor, a computed weight may reach its square, which
/// overflows fp16. No digit of the row is left by then.
constexpr double kLargestDrift = 128;
/// Exponents are clamped to this, which is far outside fp32 and far inside fp64. A lost row then
/// stays finite, and so cannot reach another sequence through a product with 0.
constexpr double kLargestExponent = 200;

/// (1 + u)^count - 1: the relative error of that many roundings.
double growth(double count) {
  return std::expm1(count * std::log1p(kRoundoff));
}
at::Tensor growth(const at::Tensor& count) {
  return (count * std::log1p(kRoundoff)).expm1();
}

/// The error of a sum in any order, from the `growth` of the additions that a term passes through
/// and of its own roundings. No partial sum exceeds the total of the terms of one sign, which is at
/// most (magnitude + |sum|) / 2.
double sum_error(double magnitude, double sum, double additions_growth, double own_growth) {
  const double partial = additions_growth / 2;
  return magnitude * (partial + own_growth * (2 * partial + 1)) + std::abs(sum) * partial;
}
at::Tensor sum_error(const at::Tensor& magnitude, const at::Tensor& sum, double additions,
                     double own) {
  return elementwise(
      [added = growth(additions), rounded = growth(own)](double size, double total) {
        return sum_error(size, total, added, rounded);
      },
      magnitude, sum);
}

at::Tensor row_sum(const at::Tensor& matrix) {
  return matrix.sum(-1, true);
}

/// The error of a result that underflows in `type`.
double underflow(DType type) {
  return unit_roundoff(type) * smallest_normal(type);
}

/// What a weight can lose to underflow. The hardware's exp2 flushes subnormal results to 0.
double weight_floor(DType arithmetic) {
  return kSmallest + underflow(arithmetic);
}

/// The scale may be applied early or late, so a value on the way is up to this much smaller or
/// larger than its scaled form.
double unscaling(double scale) {
  return std::max(1.0, 1 / std::abs(scale));
}

/// How far each weight can rise, if its logarithm can rise to `exponent`. It can fall by less.
at::Tensor weight_error(const Attention& exact, const at::Tensor& exponent) {
  return exponent.clamp(-kLargestExponent, kLargestExponent)
      .exp_()
      .mul_(exact.visible)
      .sub_(exact.weights);
}

/// Rows in which `size` overflows for some key of their sequence. A hidden key counts, because
/// masking may multiply by 0 or add an infinity.
at::Tensor overflows(const Attention& exact, const at::Tensor& size, double limit) {
  return (size * exact.together).amax(-1, true) > limit;
}

/// The errors of the forward pass, which the backward pass inherits.
struct Forward {
  at::Tensor keys;         ///< How many each row sees.
  at::Tensor log_ceiling;  ///< The most that a computed z - lse can be, given an exact lse.
  at::Tensor rise;         ///< The error of each weight, before the row is normalised.
  at::Tensor drift;        ///< The relative error that this gives the row's sum.
  at::Tensor lse_error;
  at::Tensor magnitude;  ///< Of the terms of `out`.
  at::Tensor out_error;  ///< From summing and dividing, and not from the weights.
  at::Tensor lost;       ///< Rows that may overflow.
};

Forward analyse(const Attention& exact, DType arithmetic) {
  const auto channels = static_cast<double>(exact.q.size(-1));
  const double scale = std::abs(exact.scale);
  Forward forward;
  forward.keys = row_sum(exact.visible);
  // At worst every key is a tile of its own, and raises the peak.
  const at::Tensor merges = (forward.keys - 1).clamp_min(0);

  // The floor covers a factor that underflows because it is scaled first.
  const double floor = kSmallest * unscaling(scale);
  const at::Tensor logit_size =
      ((exact.q.abs() + floor) * scale).matmul((exact.k.abs() + floor).mT());
  const at::Tensor log_weights = exact.logits - exact.lse;
  forward.log_ceiling = sum_error(logit_size, exact.logits, channels - 1, kLogitRoundoffs)
                            .add_(log_weights.abs(), growth(kGapRoundoffs))
                            .add_(log_weights)
                            .add_(growth(kExpRoundoffs));
  forward.rise = weight_error(exact, forward.log_ceiling + growth(kExpRoundoffs * merges));
  forward.drift = row_sum(forward.rise);

  const at::Tensor total_error = growth(2 * merges);  // A merge multiplies and adds.
  forward.lse_error = elementwise(
      [logged = growth(kLogRoundoffs), rebased = growth(kBaseRoundoffs + 1)](
          double log_drift, double merged, double lse, double peak) {
        const double log_total = lse - peak;
        return log_drift + merged + (log_total + 1) * logged +
               (std::abs(peak) + log_total) * rebased;
      },
      forward.drift.log1p(), total_error, exact.lse, exact.peak);

  const at::Tensor v_size = exact.v.abs();
  // Before it is rescaled, each weight may be 1.
  const at::Tensor unweighted = exact.visible.matmul(v_size);
  forward.magnitude = exact.weights.matmul(v_size);
  forward.out_error = elementwise(
      [divided = growth(kDivisionRoundoffs + 1), flushed = weight_floor(arithmetic),
       least = underflow(DType::f32)](double magnitude, double out, double merged, double values,
                                      double keys, double drift) {
        return (sum_error(magnitude, out, merged, divided) + std::abs(out) * merged +
                values * flushed + (2 * keys + 1) * least) *
               (merged + 1) * ((drift + 1) * (drift + 1));
      },
      forward.magnitude, exact.out, total_error, unweighted, forward.keys, forward.drift);

  // The difference of two logits, in base 2, must fit.
  const double largest_logit = kLargest / (2 * std::numbers::log2e * unscaling(scale));
  forward.lost = overflows(exact, logit_size, largest_logit) | (forward.drift > kLargestDrift) |
                 (unweighted.amax(-1, true) * (total_error + 1) > kLargest);
  return forward;
}

/// A gradient, as a sum over pairs.
struct PairSum {
  at::Tensor value;
  at::Tensor magnitude;  ///< Of the exact terms.
  at::Tensor carried;    ///< The summed errors of the terms.
  at::Tensor count;
  at::Tensor lost;
  double steps;  ///< A term's roundings in the target's arithmetic, which may be narrow.
  double scale;  ///< What has been multiplied in.
};

Elements bound_of(const PairSum& sum, DType arithmetic) {
  // A term's own roundings in fp32 are a subtraction, its product and the scale.
  const at::Tensor error = elementwise(
      [own = growth(kScaleRoundoffs + 2), least = underflow(DType::f32) * std::max(1.0, sum.scale)](
          double magnitude, double carried, double value, double added, double count) {
        return carried + sum_error(magnitude + carried, std::abs(value) + carried, added, own) +
               count * least;
      },
      sum.magnitude, sum.carried, sum.value, growth((sum.count - 1).clamp_min(0)), sum.count);
  const at::Tensor reach = sum.magnitude + sum.carried;
  const at::Tensor lost = sum.lost | ((reach + error) * unscaling(sum.scale) > kLargest);
  return {sum.value, sum.magnitude.masked_fill(lost, INFINITY), sum.count.sign() * sum.steps,
          error * std::pow(1 + unit_roundoff(arithmetic), sum.steps)};
}

/// The error of <grad, out>, or of its other form: the weighted sum of `<grad, v>` over the keys.
at::Tensor centre_error(const Attention& exact, const Forward& forward, DType arithmetic,
                        const at::Tensor& grad_size, const at::Tensor& centred_size) {
  const auto channels = static_cast<double>(exact.q.size(-1));
  const double roundoff = unit_roundoff(arithmetic);
  const at::Tensor spread = forward.drift + 1;
  // The weights are rounded to the arithmetic, and so is the saved output.
  const at::Tensor each = elementwise(
      [least = underflow(arithmetic), share = (2 + roundoff) * roundoff + growth(channels + 1)](
          double magnitude, double factor, double error) {
        return error + least + (magnitude * (factor * factor) + error) * share;
      },
      forward.magnitude, spread, forward.out_error);
  // The weights' errors add up to 0, so only a key's distance from the centre counts.
  return row_sum(grad_size * each) + row_sum(forward.rise * centred_size) * spread;
}

}  // namespace

OutputBounds bound_outputs(const Attention& exact, DType arithmetic) {
  const Forward forward = analyse(exact, arithmetic);
  // Normalising cancels a weight's own error as far as that weight is the whole row.
  const at::Tensor shift =
      (forward.rise * (1 - 2 * exact.weights)).addcmul_(exact.weights, forward.drift);
  const at::Tensor error = shift.matmul(exact.v.abs()) * (forward.drift + 1) + forward.out_error;
  const at::Tensor sees = forward.keys.sign();
  return {{exact.out, forward.magnitude.masked_fill(forward.lost, INFINITY),
           sees.clamp_min(kEitherZero), error * sees * (1 + unit_roundoff(arithmetic))},
          // It is fp32 in any arithmetic, so its whole error is slack.
          {exact.lse, exact.lse.new_zeros({}).masked_fill(forward.lost | (sees == 0), INFINITY),
           sees, forward.lse_error}};
}

GradientBounds bound_gradients(const Attention& exact, DType arithmetic, const at::Tensor& grad,
                               const at::Tensor& dq, const at::Tensor& dk, const at::Tensor& dv) {
  const Forward forward = analyse(exact, arithmetic);
  const auto channels = static_cast<double>(exact.q.size(-1));
  const double scale = std::abs(exact.scale);

  // P = exp(z - lse). The logit may be summed in another order this time, so nothing cancels.
  const at::Tensor lse_error = forward.lse_error + exact.lse.abs() * growth(kBaseRoundoffs);
  const at::Tensor p_error = weight_error(exact, forward.log_ceiling + lse_error)
                                 .add_(exact.visible, weight_floor(arithmetic));

  // E = P (<grad, v> - <grad, out>). The two errors stay however much the two products cancel.
  const at::Tensor grad_size = grad.abs();
  const at::Tensor pull = grad.matmul(exact.v.mT());
  const at::Tensor pull_size = grad_size.matmul(exact.v.abs().mT());
  const at::Tensor centred_size = (pull - row_sum(grad * exact.out)).abs_();
  const at::Tensor centred_error =
      sum_error(pull_size, pull, channels - 1, 2)
          .add_(centre_error(exact, forward, arithmetic, grad_size, centred_size) +
                2 * channels * underflow(DType::f32));
  const at::Tensor e_size = exact.weights * centred_size;
  const at::Tensor e_error = ((exact.weights + p_error) * centred_error)
                                 .addcmul_(p_error, centred_size)
                                 .add_(exact.visible, 2 * underflow(arithmetic) * unscaling(scale));

  const double largest = largest_finite(arithmetic);
  const at::Tensor lost = forward.lost | overflows(exact, pull_size, kLargest / 2) |
                          ((e_size + e_error).amax(-1, true) * std::max(1.0, scale) > largest) |
                          ((forward.magnitude + forward.out_error).amax(-1, true) > largest);

  const auto over_keys = [&](const at::Tensor& pairs) {
    return pairs.matmul(exact.k.abs() * scale + kSmallest);
  };
  const auto over_queries = [](const at::Tensor& pairs, const at::Tensor& size) {
    return pairs.mT().matmul(size).sum(1, true);
  };
  const at::Tensor q_size = exact.q.abs() * scale + kSmallest;
  const auto group = static_cast<double>(exact.q.size(1));
  const at::Tensor queries = row_sum(exact.visible.mT()) * group;
  const at::Tensor lost_keys =
      over_queries(exact.together.to(at::kDouble), lost.to(at::kDouble)) > 0;
  // Each head of a group may store its share before the shares are added.
  const double shares = group > 1 ? 1 : 0;
  const double share_floor = shares * group * underflow(arithmetic);
  return {
      bound_of({dq, over_keys(e_size), over_keys(e_error), forward.keys, lost, kLogitGradientSteps,
                scale},
               arithmetic),
      bound_of({dk, over_queries(e_size, q_size), over_queries(e_error, q_size) + share_floor,
                queries, lost_keys, kLogitGradientSteps + shares, scale},
               arithmetic),
      bound_of({dv, over_queries(exact.weights, grad_size),
                over_queries(p_error, grad_size) + share_floor, queries, lost_keys, 1 + shares, 1},
               arithmetic)};
}

double largest_scalable(double scale) {
  return kLargest / std::max(1.0, std::abs(scale) * std::numbers::log2e);
}

}  // namespace wavecheck::references
