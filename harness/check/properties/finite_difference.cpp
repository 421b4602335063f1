// Holds the backward pass to the target's own forward pass. Along a random direction u,
//
//   <grad, f(x + e u) - f(x - e u)>   must equal   <backward(grad), (x + e u) - (x - e u)>,
//
// up to the error bounds of the three calls and the curvature of f. The reference only measures
// that curvature and those bounds: its gradient is not what the target is compared with.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/check/compare.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

constexpr std::uint64_t kDirections = 2;
/// Tried in turn. A long step drowns rounding best; a shorter one is needed only where f curves.
constexpr std::array kSteps{0.5, 0.125, 0.03125, 0.001953125};

/// The inputs moved along a direction, by `step` and by its negative. A direction is data of the
/// same layout, so the entries of an expanded axis move together, as they do when the base tensor
/// is perturbed.
std::pair<HostTensors, HostTensors> moved(const Trial& trial, std::uint64_t direction,
                                          double step) {
  Case other = trial.subject();
  other.data_seed = static_cast<std::uint32_t>(mix(other.data_seed, direction));
  HostTensors ahead;
  HostTensors behind;
  for (const ResultParameter& gradient : trial.signature().gradients) {
    if (!gradient.is_in(other)) continue;
    const TensorParameter& parameter = trial.signature().tensor(gradient.of);
    const HostTensor& input = trial.inputs().at(gradient.of);
    const Ends ends = ends_of(parameter, input.dtype);
    // A value goes at most half of the way to an end, where many functions are singular.
    const auto shifted = [ends](double value, double by) {
      return std::min(std::max(value + by, (value + ends.least) / 2), (value + ends.most) / 2);
    };
    std::vector<double> first = input.widened();
    std::vector<double> second = TensorData(other, parameter).whole().widened();
    for (std::size_t i = 0; i < first.size(); ++i) {
      const double value = first[i];
      const double by = step * second[i];
      first[i] = shifted(value, by);
      second[i] = shifted(value, -by);
    }
    ahead[gradient.of] = HostTensor(input.dtype, input.shape, first);
    behind[gradient.of] = HostTensor(input.dtype, input.shape, second);
  }
  for (const auto& [name, input] : trial.inputs()) {
    ahead.try_emplace(name, input);
    behind.try_emplace(name, input);
  }
  return {std::move(ahead), std::move(behind)};
}

/// One side of the identity, from the target and from the reference.
struct Side {
  BoundedSum target;
  BoundedSum reference;

  void add(const std::vector<double>& weights, Trial& trial, Pass pass,
           const ResultParameter& result) {
    const Expected& expected = trial.expected(pass, result);
    target.add(weights, trial.run(pass).values(result).widened(), expected);
    reference.add(weights, expected.values(), expected);
  }
};

Side measured_change(Trial& ahead, Trial& behind) {
  Side side;
  for (const TensorParameter& upstream : ahead.signature().tensors) {
    if (upstream.gradient_of.empty()) continue;
    const auto& result = find_named(ahead.signature().results, "result", upstream.gradient_of);
    if (!result.is_in(ahead.subject())) continue;
    std::vector<double> weights = ahead.inputs().at(upstream.name).widened();
    side.add(weights, ahead, Pass::forward, result);
    for (double& weight : weights) weight = -weight;
    side.add(weights, behind, Pass::forward, result);
  }
  return side;
}

Side predicted_change(Trial& trial, const HostTensors& ahead, const HostTensors& behind) {
  Side side;
  for (const ResultParameter& gradient : trial.signature().gradients) {
    if (!gradient.is_in(trial.subject())) continue;
    // The step as it came out after rounding, which therefore costs no accuracy.
    std::vector<double> step = ahead.at(gradient.of).widened();
    const std::vector<double> start = behind.at(gradient.of).widened();
    for (std::size_t i = 0; i < step.size(); ++i) step[i] -= start[i];
    side.add(step, trial, Pass::backward, gradient);
  }
  return side;
}

Outcome check_direction(Trial& trial, std::uint64_t direction) {
  for (const double step : kSteps) {
    auto [further, back] = moved(trial, direction, step);
    Trial ahead = trial.variant(trial.subject(), std::move(further));
    Trial behind = trial.variant(trial.subject(), std::move(back));
    const Side measured = measured_change(ahead, behind);
    const Side predicted = predicted_change(trial, ahead.inputs(), behind.inputs());
    const double rounding = measured.target.tolerance + predicted.target.tolerance;
    const double tolerance = rounding + std::abs(measured.reference.sum - predicted.reference.sum);
    if (!std::isfinite(tolerance)) break;
    if (!(std::abs(measured.target.sum - predicted.target.sum) <= tolerance)) {
      throw Failure(
          "mismatch", "direction",
          fmt::format("along a random direction in {}, the loss changes by {:.6g}, but the "
                      "gradient predicts {:.6g} +/- {:.2g}",
                      name_of(dtype_of(trial.signature().gradients.front().type, trial.subject())),
                      measured.target.sum, predicted.target.sum, tolerance));
    }
    if (predicted.target.resolves(tolerance)) return Outcome::passed;
    if (!predicted.target.resolves(rounding)) break;
  }
  return Outcome::inconclusive;
}

Outcome check_directions(Trial& trial) {
  Outcome outcome = Outcome::inconclusive;
  for (std::uint64_t direction = 0; direction < kDirections; ++direction) {
    if (check_direction(trial, direction) == Outcome::passed) outcome = Outcome::passed;
  }
  return outcome;
}

Outcome check_finite_difference(Trial& trial, Pass /*pass*/) {
  if (work_of(trial.signature(), trial.subject()) == 0) return Outcome::skipped;
  if (check_directions(trial.smoothed()) == Outcome::passed) return Outcome::passed;
  // An extreme real attribute, such as a scale that saturates a softmax, leaves no slope to
  // measure.
  Case mild = trial.smoothed().subject();
  for (const Attribute& attribute : trial.signature().attributes) {
    if (attribute.kind == Attribute::Kind::real)
      mild.attributes[attribute.name] = attribute.choices.front();
  }
  if (mild == trial.smoothed().subject()) return Outcome::inconclusive;
  Trial other = trial.variant(mild, trial.smoothed().inputs());
  return check_directions(other);
}

const PropertyRegistration kFiniteDifference({
    .name = "finite-difference",
    .summary = "Gradients match central differences of the target's own forward pass.",
    .rank = 70,
    .passes = {Pass::backward},
    .check = check_finite_difference,
    // A step may change the length of such a result.
    .suits =
        [](const Operator& op) {
          return std::ranges::none_of(op.signature.results, [](const ResultParameter& result) {
            return result.least_shape.has_value();
          });
        },
});

}  // namespace
}  // namespace wavecheck
