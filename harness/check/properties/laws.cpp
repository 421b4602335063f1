#include "harness/check/properties/laws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/check/compare.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

Outcome check_adjoint(Trial& original) {
  if (element_count(original.subject().tensors.front().shape) == 0) return Outcome::skipped;
  Trial& trial = original.smoothed();
  const Signature& signature = trial.signature();
  const auto product = [&](const std::string& input, Pass pass) {
    const ResultParameter& result = signature.results_of(pass).front();
    BoundedSum sum;
    sum.add(trial.inputs().at(input).widened(), trial.run(pass).values(result).widened(),
            trial.expected(pass, result));
    return sum;
  };
  const std::string& y = signature.results.front().name;
  const std::string& grad =
      std::ranges::find(signature.tensors, y, &TensorParameter::gradient_of)->name;
  const ResultParameter& dx = signature.gradients.front();
  const BoundedSum forward = product(grad, Pass::forward);
  const BoundedSum backward = product(dx.of, Pass::backward);
  const double tolerance = forward.tolerance + backward.tolerance;
  if (std::isfinite(tolerance) && !(std::abs(forward.sum - backward.sum) <= tolerance)) {
    throw Failure(
        "adjoint", dx.name,
        fmt::format("<{}, {}> is {:.6g}, but <{}, {}> is {:.6g}; they may differ by {:.2g}", y,
                    grad, forward.sum, dx.of, dx.name, backward.sum, tolerance));
  }
  return forward.resolves(tolerance) ? Outcome::passed : Outcome::inconclusive;
}

/// The bound on the way back, plus twice the worst bound in the row on the way there.
std::vector<double> round_trip_tolerance(const Expected& there, const Expected& back,
                                         std::size_t row) {
  std::vector<double> tolerance = back.tolerance;
  for (std::size_t start = 0; start < tolerance.size(); start += row) {
    const double carried = 2 * std::ranges::max(std::span(there.tolerance).subspan(start, row));
    for (double& bound : std::span(tolerance).subspan(start, row)) bound += carried;
  }
  return tolerance;
}

Outcome check_inverse(Trial& trial, const std::function<void(Case&)>& invert) {
  const ResultParameter& result = trial.signature().results.front();
  const std::string& name = trial.signature().tensors.front().name;
  const HostTensor& original = trial.inputs().at(name);
  if (original.count() == 0) return Outcome::skipped;

  Case inverse = with_dense_layouts(trial.subject());
  invert(inverse);
  HostTensors inputs = trial.inputs();
  inputs[name] = trial.run(Pass::forward).values(result);
  Trial back = trial.variant(inverse, std::move(inputs));

  Expected expected{{}, {}, original};
  if (!trial.signature().moves_data) {
    expected = {original.widened(),
                round_trip_tolerance(trial.expected(Pass::forward, result),
                                     back.expected(Pass::forward, result), original.shape.back())};
  }
  Comparison comparison(name, /*signed_zeros=*/true);
  comparison.show_to(trial.observer, original.shape);
  comparison.add(back.run(Pass::forward).values(result), expected);
  comparison.conclude("inverse", "after the call and its inverse");
  return Outcome::passed;
}

Outcome check_refusal(Trial& trial, const std::function<bool(const Case&, HostTensors&)>& spoil,
                      const std::vector<std::string>& words) {
  if (!trial.support().validates) return Outcome::skipped;
  const Case dense = with_dense_layouts(trial.subject());
  HostTensors inputs = trial.inputs();
  if (!spoil(dense, inputs)) return Outcome::skipped;
  const auto error =
      Execution(trial.bench(), trial.signature(), dense, inputs, Pass::forward, Round::first)
          .call_for_refusal();
  const auto is_said = [&](const std::string& word) {
    return error->find(word) != std::string::npos;
  };
  if (error && std::ranges::any_of(words, is_said)) return Outcome::passed;
  throw Failure("not-refused", "",
                fmt::format("an input that is {} must raise an error that says so, but {}",
                            words.front(), error.value_or("the call succeeded")));
}

Outcome check_laws(Trial& trial, Pass pass) {
  Outcome outcome = Outcome::skipped;
  for (const Law& law : trial.op().laws) {
    if (law.pass == pass) outcome = std::max(outcome, law.check(trial));
  }
  return outcome;
}

const PropertyRegistration kLaws({
    .name = "laws",
    .summary = "The operator's own identities hold, such as its inverse and its adjoint.",
    .rank = 80,
    .check = check_laws,
    .suits = [](const Operator& op) { return !op.laws.empty(); },
});

}  // namespace

Law adjoint_law() {
  return {Pass::backward, check_adjoint};
}

Law refusal_law(std::function<bool(const Case&, HostTensors&)> spoil,
                std::vector<std::string> words) {
  return {Pass::forward, [spoil = std::move(spoil), words = std::move(words)](Trial& trial) {
            return check_refusal(trial, spoil, words);
          }};
}

Law inverse_law(std::function<void(Case&)> invert) {
  return {Pass::forward,
          [invert = std::move(invert)](Trial& trial) { return check_inverse(trial, invert); }};
}

}  // namespace wavecheck
