#include "harness/properties/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/case/errors.hpp"
#include "harness/trial/streamed.hpp"

namespace wavecheck {
namespace {

void require_promised_strides(const ResultParameter& parameter, const DeviceTensor& result,
                              const Case& subject) {
  if (parameter.strides_when.empty() || subject.integer(parameter.strides_when) == 0) return;
  if (element_count(result.shape) == 0) return;
  const Integers promised = evaluate(parameter.strides, subject);
  for (std::size_t axis = 0; axis < promised.size(); ++axis) {
    // The stride of an axis with one entry moves nothing, and PyTorch does not keep it.
    if (result.shape[axis] == 1 || result.strides[axis] == promised[axis]) continue;
    throw Failure(
        "strides", parameter.name,
        fmt::format("{} has strides {}, but {} promises {}", parameter.name,
                    list_text(result.strides), parameter.strides_when, list_text(promised)));
  }
}

/// With tame values, that is a bound which has broken down.
bool constrains_nothing(const Case& subject, const Expected& expected) {
  return subject.values == ValueMode::normal && !expected.tolerance.empty() &&
         std::ranges::all_of(expected.tolerance, [](double bound) { return std::isinf(bound); });
}

/// Plain PyTorch rounds each step to the storage type, and its user may not think of that.
bool fits_if_rounded_each_step(Trial& trial, Pass pass, const ResultParameter& parameter) {
  Question question = trial.question(pass);
  const DType storage = trial.subject().tensors.front().dtype;
  if (!trial.bench().target.compiles() || trial.subject().is_streamed() || !is_floating(storage) ||
      question.arithmetic == storage)
    return false;
  question.arithmetic = storage;
  const std::size_t number = &parameter - trial.signature().results_of(pass).data();
  Comparison comparison(parameter.name, /*signed_zeros=*/false);
  comparison.add(trial.run(pass).values(parameter),
                 expected_from(trial.op().oracle->estimate(question, trial.inputs()).at(number),
                               storage, dtype_of(parameter.type, trial.subject())));
  return comparison.off() == 0;
}

}  // namespace

Outcome result_agrees_with_reference(Trial& trial, Pass pass, const ResultParameter& parameter) {
  Execution& run = trial.run(pass);
  require_promised_strides(parameter, run.result(parameter), trial.subject());
  Outcome outcome = Outcome::passed;
  // Autograd adds each gradient to a zero, which loses the sign of -0.
  Comparison comparison(parameter.name, /*signed_zeros=*/pass == Pass::forward);
  if (trial.subject().is_streamed()) {
    comparison.show_to(trial.observer, run.result(parameter).shape);
    if (!compare_streamed(trial, pass, run, parameter, comparison)) outcome = Outcome::inconclusive;
  } else {
    const Expected& expected = trial.expected(pass, parameter);
    comparison.show_to(trial.observer, run.values(parameter).shape);
    comparison.add(run.values(parameter), expected);
    if (!parameter.is_optional && constrains_nothing(trial.subject(), expected))
      outcome = Outcome::inconclusive;
  }
  trial.note_bound_used(comparison.bound_used());
  try {
    comparison.conclude();
  } catch (const Failure& failure) {
    if (!fits_if_rounded_each_step(trial, pass, parameter)) throw;
    throw Failure(
        failure.kind(), failure.site(),
        fmt::format("{}; none would be if the target declared rounds_each_step", failure.what()));
  }
  return outcome;
}

Outcome agrees_with_reference(Trial& trial, Pass pass) {
  trial.run(pass);
  Outcome outcome = Outcome::passed;
  for (const ResultParameter& parameter : trial.results(pass))
    outcome = std::max(outcome, result_agrees_with_reference(trial, pass, parameter));
  return outcome;
}

void require_agreement(Trial& trial, Pass pass, Execution& other, const std::string& kind,
                       const std::string& context,
                       const std::map<std::string, Rebatched::Match>* matches) {
  for (const ResultParameter& parameter : trial.results(pass)) {
    if (matches != nullptr && !matches->contains(parameter.name)) continue;
    const Rebatched::Match* match = matches != nullptr ? &matches->at(parameter.name) : nullptr;
    const HostTensor& whole = trial.run(pass).values(parameter);
    const HostTensor& others_whole = other.values(parameter);
    if (match == nullptr && whole == others_whole) continue;
    const HostTensor own =
        match != nullptr ? whole.gathered(match->own, {std::ssize(match->own)}) : whole;
    const HostTensor others =
        match != nullptr ? others_whole.gathered(match->other, own.shape) : others_whole;
    const auto place = [&](std::int64_t i) { return match != nullptr ? match->own[i] : i; };

    Expected expected{{}, {}, others};
    if (!trial.signature().moves_data) {
      // Which of two NaNs an operation passes on is free, so even exact arithmetic is compared by
      // value.
      expected = {others.widened(), std::vector<double>(others.count())};
      for (std::int64_t i = 0; !trial.support().bit_exact && i < std::ssize(expected.value); ++i) {
        expected.tolerance[i] = 2 * trial.expected(pass, parameter).tolerance_at(place(i));
      }
    }
    Comparison comparison(parameter.name, /*signed_zeros=*/trial.support().bit_exact);
    comparison.show_to(trial.observer, whole.shape);
    comparison.add(own, expected,
                   [&](std::int64_t i) { return coordinates_of(place(i), whole.shape); });
    comparison.conclude(kind, context);
  }
}

}  // namespace wavecheck
