#include "harness/properties/agreement.hpp"

#include <fmt/format.h>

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

}  // namespace

Outcome agrees_with_reference(Trial& trial, Pass pass) {
  Execution& run = trial.run(pass);
  Outcome outcome = Outcome::passed;
  for (const ResultParameter& parameter : trial.signature().results_of(pass)) {
    const DeviceTensor& result = run.result(parameter);
    require_promised_strides(parameter, result, trial.subject());
    // Autograd adds each gradient to a zero, which loses the sign of -0.
    Comparison comparison(parameter.name, /*signed_zeros=*/pass == Pass::forward);
    if (trial.subject().is_streamed()) {
      compare_streamed(trial, pass, result, comparison);
    } else {
      comparison.add(run.values(parameter), trial.expected(pass, parameter));
    }
    trial.note_bound_used(comparison.bound_used());
    comparison.conclude();
    // The sampled blocks may all have been idle.
    if (comparison.compared() == 0 && element_count(result.shape) > 0)
      outcome = Outcome::inconclusive;
  }
  return outcome;
}

void require_agreement(Trial& trial, Pass pass, Execution& other, const std::string& kind,
                       const std::string& context) {
  for (const ResultParameter& parameter : trial.signature().results_of(pass)) {
    const HostTensor& own = trial.run(pass).values(parameter);
    const HostTensor& others = other.values(parameter);
    if (own == others) continue;
    Expected expected{{}, {}, others};
    if (!trial.signature().moves_data) {
      // Which of two NaNs an operation passes on is free, so even exact arithmetic is compared by
      // value.
      expected = {others.widened(), std::vector<double>(others.count())};
      for (std::size_t i = 0; !trial.support().bit_exact && i < others.count(); ++i) {
        expected.tolerance[i] = 2 * trial.expected(pass, parameter).tolerance_at(i);
      }
    }
    Comparison comparison(parameter.name, /*signed_zeros=*/trial.support().bit_exact);
    comparison.add(own, expected);
    comparison.conclude(kind, context);
  }
}

}  // namespace wavecheck
