#include "harness/check/trial.hpp"

#include "harness/base/names.hpp"
#include "harness/check/repetition.hpp"
#include "harness/check/streamed.hpp"

namespace wavecheck {

Trial::Trial(const Bench& bench, const Operator& op, Case subject,
             std::optional<HostTensors> inputs, Scrutiny scrutiny)
    : bench_(bench), op_(op), subject_(std::move(subject)), scrutiny_(scrutiny) {
  if (inputs) {
    inputs_ = std::move(*inputs);
  } else if (!subject_.is_streamed()) {
    inputs_ = make_inputs(op.signature, subject_, Pass::forward);
    lacks_upstream_ = true;
  }
}

const HostTensors& Trial::inputs() const {
  if (!std::exchange(lacks_upstream_, false)) return inputs_;
  for (const TensorSpec& tensor : subject_.tensors) {
    if (!inputs_.contains(tensor.name))
      inputs_[tensor.name] = make_input(signature(), subject_, tensor.name);
  }
  return inputs_;
}

const Support& Trial::support() const {
  return bench_.target.operators().at(subject_.op);
}

Question Trial::question(Pass pass) const {
  const DType main = subject_.tensor(signature().main_tensor().name).dtype;
  const DType storage = is_floating(main) ? main : subject_.tensors.front().dtype;
  const bool in_storage = storage == DType::f64 || support().rounds_each_step;
  return {
      .signature = signature(),
      .subject = subject_,
      .pass = pass,
      .arithmetic = in_storage && is_floating(storage) && !is_fp8(storage) ? storage : DType::f32,
      .stores_halves = op_.has_measured_bound && !support().rounds_once,
      .takes_masks = op_.has_measured_bound && !support().finite_inputs,
      .propagates_nan = support().propagates_nan};
}

Execution& Trial::run(Pass pass, Round round) {
  const std::pair key{pass, round};
  if (const auto found = runs_.find(key); found != runs_.end()) return found->second;
  // The second round counts as running beside the call before it, which must be this case's own.
  if (round == Round::second) run(pass);
  if (subject_.is_large()) runs_.clear();
  Execution& execution = runs_
                             .try_emplace(key, bench_, signature(), subject_, inputs_of(pass), pass,
                                          round, scrutiny_, supply_for(*this, pass))
                             .first->second;
  try {
    execution.call();
  } catch (...) {
    runs_.erase(key);
    throw;
  }
  for (const LaunchShape& launch : execution.launches()) {
    most_blocks_ = std::max(most_blocks_, launch.blocks);
  }
  return execution;
}

std::vector<std::reference_wrapper<const ResultParameter>> Trial::results(Pass pass) {
  std::vector<std::reference_wrapper<const ResultParameter>> due;
  for (const ResultParameter& result : signature().results_of(pass)) {
    if (!result.is_in(subject_)) continue;
    if (!result.is_optional || run(pass).returned(result)) due.emplace_back(result);
  }
  return due;
}

const Expected& Trial::expected(Pass pass, const ResultParameter& result) {
  std::vector<Expected>& known = expected_[pass];
  if (known.empty()) known = answer(question(pass));
  return known.at(index_of_name("result", result.name, names_of(signature().results_of(pass))));
}

void Trial::judge(Execution& forward) {
  HostTensors given;
  for (const ResultParameter& result : signature().results) {
    if (result.is_in(subject_)) given[result.name] = forward.values(result);
  }
  bench_.on_reference(true);
  op_.judge(question(Pass::forward), inputs_, given);
  bench_.on_reference(false);
}

const HostTensors& Trial::choices() {
  if (choices_) return *choices_;
  HostTensors chosen;
  if (signature().has_choices()) {
    Execution& forward = run(Pass::forward);
    judge(forward);
    for (const ResultParameter& result : signature().results) {
      if (result.is_choice && result.of.empty() && result.is_in(subject_))
        chosen[result.name] = forward.values(result);
    }
  }
  return choices_.emplace(std::move(chosen));
}

std::vector<Expected> Trial::answer(const Question& asked) {
  const std::vector<ResultParameter>& results = signature().results_of(asked.pass);
  // A bound may look at every tensor, but copies have no bound.
  const HostTensors& given = signature().moves_data ? inputs_of(asked.pass) : inputs();
  HostTensors with_choices = choices();
  if (!with_choices.empty()) with_choices.insert(given.begin(), given.end());
  std::vector<Expected> all;
  bench_.on_reference(true);
  std::vector<Estimate> estimates =
      op_.oracle->estimate(asked, with_choices.empty() ? given : with_choices);
  bench_.on_reference(false);
  for (Estimate& estimate : estimates) {
    const DType storage = dtype_of(results.at(all.size()).type, subject_);
    all.push_back(expected_from(std::move(estimate), asked.arithmetic, storage));
  }
  return all;
}

const Repetition* Trial::repetition(Pass pass) const {
  if (!subject_.is_streamed() || subject_.values != ValueMode::repeated) return nullptr;
  std::shared_ptr<const Repetition>& known = repetitions_[pass];
  if (!known) {
    bench_.on_reference(true);
    known = std::make_shared<Repetition>(*op_.oracle, question(pass));
    bench_.on_reference(false);
  }
  return known.get();
}

Trial Trial::variant(Case subject, HostTensors inputs) const {
  return {bench_, op_, settle(signature(), std::move(subject)), std::move(inputs), Scrutiny::light};
}

Case Trial::smoothed_subject() const {
  Case smooth = subject_;
  smooth.values = ValueMode::normal;
  // A target's declaration concerns the first tensor, whose dtype may be fixed, as a scale's is.
  const bool is_fixed = !subject_.types.contains(signature().tensors.front().type);
  for (const TypeVariable& variable : signature().types) {
    if (variable.name != (is_fixed ? "T" : signature().tensors.front().type)) continue;
    DType& widest = smooth.types[variable.name];
    for (const DType dtype : variable.choices) {
      if ((is_fixed || supports(support(), dtype)) &&
          info_of(dtype).precision > info_of(widest).precision) {
        widest = dtype;
      }
    }
  }
  return settle(signature(), std::move(smooth));
}

Trial& Trial::smoothed() {
  if (smoothed_) return *smoothed_;
  Case smooth = smoothed_subject();
  if (smooth == subject_) return *this;
  smoothed_ = std::make_unique<Trial>(bench_, op_, std::move(smooth));
  smoothed_->observer = observer;
  return *smoothed_;
}

}  // namespace wavecheck
