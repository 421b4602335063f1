#include "harness/check/properties/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "harness/base/errors.hpp"
#include "harness/base/names.hpp"
#include "harness/check/inputs_behind.hpp"
#include "harness/check/streamed.hpp"

namespace wavecheck {
namespace {

constexpr double kMask = -std::numeric_limits<double>::infinity();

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

/// Adds the whole result, or the part of it that is expected.
void add_to(Comparison& comparison, const HostTensor& actual, const Expected& expected) {
  if (!expected.places) return comparison.add(actual, expected);
  const Integers& places = *expected.places;
  comparison.add(actual.gathered(places, {std::ssize(places)}), expected,
                 [&](std::int64_t i) { return coordinates_of(places[i], actual.shape); });
}

/// How the pass's results would fare under other terms than the target declares.
Outcome outcome_under(const Question& question, Trial& trial) {
  const std::vector<Expected> all = trial.answer(question);
  Outcome outcome = Outcome::passed;
  for (const ResultParameter& result : trial.results(question.pass)) {
    if (result.is_choice) continue;
    if (result.least_shape) return Outcome::failed;  // Other terms may give it another length.
    Comparison comparison(result.name, /*signed_zeros=*/false);
    add_to(comparison, trial.run(question.pass).values(result),
           all.at(&result - trial.signature().results_of(question.pass).data()));
    if (comparison.off() > 0) return Outcome::failed;
    if (!comparison.is_conclusive()) outcome = Outcome::inconclusive;
  }
  return outcome;
}

/// Whether all that is wrong depends on an input of -infinity, and is right with 0 in its place.
bool is_wrong_only_where_masked(Trial& trial, Pass pass) {
  Question question = trial.question(pass);
  if (!question.takes_masks || trial.subject().is_streamed()) return false;
  HostTensors unmasked = trial.inputs();
  for (auto& [name, tensor] : unmasked) {
    if (!is_floating(tensor.dtype)) continue;
    std::vector<double> values = tensor.widened();
    if (!contains(values, kMask)) continue;
    std::ranges::replace(values, kMask, 0.0);
    tensor = {tensor.dtype, tensor.shape, values};
    question.takes_masks = false;
  }
  if (question.takes_masks || outcome_under(question, trial) == Outcome::failed) return false;
  Trial other = trial.variant(trial.subject(), std::move(unmasked));
  try {
    return outcome_under(other.question(pass), other) != Outcome::failed;
  } catch (const Failure&) {
    return false;
  } catch (const Unavailable&) {
    return true;
  }
}

/// A kernel in plain PyTorch rounds each step of a built-in operator to the storage type, and its
/// author may not think of that. That is the cause only if the kernel is right in fp32, and the
/// declaration is a help only if the wider bound still sees.
bool errs_by_rounding_each_step(Trial& trial, Pass pass) {
  Question question = trial.question(pass);
  const DType storage = trial.subject().tensors.front().dtype;
  if (!trial.bench().target.compiles() || trial.subject().is_large() || !is_floating(storage) ||
      question.arithmetic == storage || trial.op().has_measured_bound)
    return false;
  question.arithmetic = storage;
  if (outcome_under(question, trial) != Outcome::passed) return false;
  Trial& wide = trial.smoothed();
  try {
    return wide.subject().tensors.front().dtype != storage &&
           outcome_under(wide.question(pass), wide) == Outcome::passed;
  } catch (const Failure&) {
    return false;
  } catch (const Unavailable&) {
    return false;
  }
}

/// The failure of a comparison, with what tells the user more of its cause.
Failure explained(const Failure& failure, Trial& trial, Pass pass, const ResultParameter& result,
                  const Integers& at) {
  std::string kind = failure.kind();
  std::string message = failure.what();
  if (kind == "mismatch" && is_wrong_only_where_masked(trial, pass)) {
    kind = "masked";
    message +=
        ", and each depends on an input of -inf (if the kernel is never given one, declare "
        "finite_inputs)";
  } else if (kind == "mismatch" && errs_by_rounding_each_step(trial, pass)) {
    message += "; none would be if the target declared rounds_each_step";
  }
  return {kind, failure.site(), message + inputs_behind(trial, pass, result, at)};
}

/// Of a result whose extents depend on the data.
void require_shape(const std::string& name, const Integers& actual, const Integers& expected,
                   const std::string& kind, const std::string& context = {}) {
  if (actual == expected) return;
  throw Failure(
      kind, name,
      fmt::format("{}{}{} has shape {}, expected {}", context, context.empty() ? "" : ", ", name,
                  list_text(actual), list_text(expected)));
}

using Matches = std::map<std::string, Rebatched::Match>;

/// Whether another forward run made the choices of the trial's own.
bool chose_alike(Trial& trial, Execution& other, const Matches* matches) {
  return std::ranges::all_of(trial.results(Pass::forward), [&](const ResultParameter& result) {
    if (!result.is_choice) return true;
    const HostTensor& own = trial.run(Pass::forward).values(result);
    if (matches == nullptr) return own == other.values(result);
    const auto match = matches->find(result.name);
    if (match == matches->end()) return false;
    const Integers shape{std::ssize(match->second.own)};
    return own.gathered(match->second.own, shape) ==
           other.values(result).gathered(match->second.other, shape);
  });
}

}  // namespace

Outcome result_agrees_with_reference(Trial& trial, Pass pass, const ResultParameter& parameter) {
  if (!trial.subject().is_streamed()) {
    trial.choices();  // First, since a large case keeps only one run.
    if (parameter.is_choice) return Outcome::passed;
  }
  Execution& run = trial.run(pass);
  if (!run.has_values()) throw Unavailable("the device has no room for the case's values");
  require_promised_strides(parameter, run.result(parameter), trial.subject());
  bool is_whole = true;
  // Autograd adds each gradient to a zero, which loses the sign of -0.
  Comparison comparison(parameter.name, /*signed_zeros=*/pass == Pass::forward);
  if (trial.subject().is_streamed()) {
    comparison.show_to(trial.observer, run.result(parameter).shape);
    is_whole = compare_streamed(trial, pass, run, parameter, comparison);
  } else {
    const Expected& expected = trial.expected(pass, parameter);
    if (expected.places && expected.places->empty())
      throw Unsupported(parameter.name + " depends on all of a batch that is too large to check");
    if (parameter.least_shape)
      require_shape(parameter.name, run.values(parameter).shape, expected.shape, "shape");
    comparison.show_to(trial.observer, run.values(parameter).shape);
    add_to(comparison, run.values(parameter), expected);
  }
  trial.bound_used = std::max(trial.bound_used, comparison.bound_used());
  try {
    comparison.conclude();
  } catch (const Failure& failure) {
    throw explained(failure, trial, pass, parameter, comparison.first_off());
  }
  return is_whole && comparison.is_conclusive() ? Outcome::passed : Outcome::inconclusive;
}

Outcome agrees_with_reference(Trial& trial, Pass pass) {
  if (!trial.run(pass).has_values()) return Outcome::skipped;
  Outcome outcome = Outcome::passed;
  std::exception_ptr left_out;  // One result that is left out must not hide another that is wrong.
  for (const ResultParameter& parameter : trial.results(pass)) {
    try {
      outcome = std::max(outcome, result_agrees_with_reference(trial, pass, parameter));
    } catch (const TooDear&) {
      throw;
    } catch (const Unsupported&) {
      left_out = std::current_exception();
    }
  }
  if (left_out) std::rethrow_exception(left_out);
  return outcome;
}

Outcome require_agreement(Trial& trial, Pass pass, Execution& other, const std::string& kind,
                          const std::string& context, const Matches* matches) {
  const bool must_choose_alike =
      trial.support().bit_exact || (trial.signature().is_random && kind == "nondeterministic");
  // Random numbers may go by an element's place in memory.
  if (trial.signature().is_random && !must_choose_alike) return Outcome::skipped;
  if (trial.signature().has_choices() && !must_choose_alike) {
    if (pass == Pass::backward) return Outcome::skipped;  // It does not show what it chose.
    if (!chose_alike(trial, other, matches)) {
      if (matches != nullptr) return Outcome::skipped;
      trial.judge(other);
      return Outcome::passed;
    }
  }
  for (const ResultParameter& parameter : trial.results(pass)) {
    if (matches != nullptr && !matches->contains(parameter.name)) continue;
    const Rebatched::Match* match = matches != nullptr ? &matches->at(parameter.name) : nullptr;
    const HostTensor& whole = trial.run(pass).values(parameter);
    const HostTensor& others_whole = other.values(parameter);
    if (match == nullptr && whole == others_whole) continue;
    const bool is_exact = trial.support().bit_exact || parameter.is_choice;
    if (parameter.least_shape) {
      // It throws if rounding may decide the length.
      if (!is_exact) trial.expected(pass, parameter);
      require_shape(parameter.name, whole.shape, others_whole.shape, kind, context);
    }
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
      if (!is_exact && parameter.least_shape)
        require_shape(parameter.name, whole.shape, trial.expected(pass, parameter).shape, "shape");
      for (std::int64_t i = 0; !is_exact && i < std::ssize(expected.value); ++i) {
        expected.tolerance[i] = 2 * trial.expected(pass, parameter).tolerance_at(place(i));
      }
    }
    Comparison comparison(parameter.name, /*signed_zeros=*/trial.support().bit_exact);
    comparison.show_to(trial.observer, whole.shape);
    comparison.add(own, expected,
                   [&](std::int64_t i) { return coordinates_of(place(i), whole.shape); });
    comparison.conclude(kind, context);
  }
  return Outcome::passed;
}

}  // namespace wavecheck
