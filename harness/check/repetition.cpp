#include "harness/check/repetition.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/names.hpp"
#include "harness/case/data.hpp"
#include "harness/case/numeric.hpp"
#include "harness/check/expected.hpp"
#include "harness/generate/oversized.hpp"

namespace wavecheck {
namespace {

constexpr std::int64_t kModelPeriods = 2;
/// The most elements in a tensor that is made, and in one that a reference is given.
constexpr std::int64_t kMostShortCount = std::int64_t{1} << 22;
constexpr std::int64_t kMostReferenceCount = std::int64_t{1} << 19;
/// Past the windows and the chunks that operators have.
constexpr std::int64_t kMostConfirmedPeriods = 4096;

/// But for the order of a sum in fp64.
bool are_close(double a, double b, double scale) {
  constexpr double kShare = 1e-9;
  return a == b || (std::isnan(a) && std::isnan(b)) ||
         (std::isfinite(a - b) && std::abs(a - b) <= kShare * (std::abs(a) + scale));
}

bool are_close(const HostTensor& a, const HostTensor& b) {
  if (a == b || !is_floating(a.dtype) || a.shape != b.shape) return a == b;
  return std::ranges::equal(a.widened(), b.widened(),
                            [](double x, double y) { return are_close(x, y, 0); });
}

bool is_cheap(const Signature& signature, const Case& subject) {
  return subject.largest_count() <= kMostReferenceCount &&
         std::ranges::all_of(signature.results, [&](const ResultParameter& result) {
           return element_count(evaluate(result.shape, subject)) <= kMostReferenceCount;
         });
}

/// An offset such as a diagonal's changes what the operator does from that entry on.
bool has_attribute_past(const Signature& signature, const Case& subject, std::int64_t extent) {
  const auto is_past = [&](std::int64_t number) { return number >= extent || number <= -extent; };
  return std::ranges::any_of(signature.attributes, [&](const Attribute& attribute) {
    if (attribute.kind == Attribute::Kind::formula) return false;
    const Value& value = subject.value(attribute.name);
    if (const auto* list = std::get_if<Integers>(&value))
      return std::ranges::any_of(*list, is_past);
    return std::holds_alternative<std::int64_t>(value) && is_past(std::get<std::int64_t>(value));
  });
}

/// Whether some element has no value that both allow.
bool exclude_each_other(const Expected& a, const Expected& b) {
  const std::vector<double> first = a.values();
  const std::vector<double> second = b.values();
  for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    const double gap = std::abs(first[i] - second[i]);
    if (std::isfinite(gap) && gap > a.tolerance_at(i) + b.tolerance_at(i)) return true;
  }
  return false;
}

/// Other values for an element: the tensor's extremes and, for a maximum's sake, floats past them.
std::vector<double> replacements_in(const HostTensor& tensor, Fill fill) {
  const auto [least, most] = std::ranges::minmax(tensor.widened());
  if (fill != Fill::data || !is_floating(tensor.dtype)) return {least, most};
  const double beyond = 2 * std::max(-least, most);
  return {beyond, -beyond, least, most};
}

Unsupported unknown_result(const std::string& name) {
  return Unsupported(
      name + " does not repeat with its inputs, and the case is too large for a whole reference");
}

}  // namespace

Repetition::Repetition(const Oracle& oracle, const Question& question)
    : oracle_(oracle),
      question_(question),
      signature_(question.signature),
      slots_(long_slots(signature_, question.subject)) {
  for (const Slot& slot : slots_) {
    const std::int64_t least = std::max(slot.dim->least, 2 * kRepeatPeriod);
    periods_.push_back((slot.of(question.subject) - least) / kRepeatPeriod);
  }
  shortest_ = case_with(each(0));
  next_ = case_with(each(1));
  model_ = case_with(each(kModelPeriods));
  if (next_.largest_count() > kMostShortCount ||
      next_.tensors.size() != question.subject.tensors.size() ||
      shortest_.tensors.size() != next_.tensors.size())
    throw Unavailable("no short case has values that this one could repeat");
  inputs_ = make_inputs(signature_, shortest_);
  sort_inputs();
  if (!keeps_contract())
    throw Unavailable("`prepare` needs whole tensors along this axis, and they are too large");
  known_ = repeating_results();
  const auto is_there = [&](const ResultParameter& result) { return result.is_in(model_); };
  if (std::ssize(known_) == std::ranges::count_if(signature_.results_of(question.pass), is_there))
    return;
  adds_zeros_ = true;
  Estimates with_zeros = keeps_contract() ? repeating_results() : Estimates{};
  adds_zeros_ = with_zeros.size() > known_.size();
  if (adds_zeros_) known_ = std::move(with_zeros);
}

Case Repetition::case_with(const Periods& periods) const {
  Case shorter = question_.subject;
  shorter.strength = Strength::ordinary;
  shorter.values = ValueMode::normal;
  for (std::size_t i = 0; i < slots_.size(); ++i)
    slots_[i].in(shorter) -= (periods_[i] - periods[i]) * kRepeatPeriod;
  return settle(signature_, std::move(shorter));
}

bool Repetition::is_along_batch() const {
  return std::ranges::all_of(slots_, [&](const Slot& slot) {
    return !slot.entry && slot.dim->name == signature_.streams_along;
  });
}

std::optional<std::int64_t> Repetition::step_of(
    const std::function<std::int64_t(const Case&)>& extent) const {
  const std::int64_t least = extent(shortest_);
  const std::int64_t step = extent(next_) - least;
  const std::int64_t growth = extent(question_.subject) - least;
  if (step == 0 && growth == 0) return 0;
  const bool is_even = step > 0 && step <= least &&
                       extent(model_) == least + kModelPeriods * step && growth % step == 0 &&
                       contains(periods_, growth / step);
  return is_even ? std::optional(step) : std::nullopt;
}

bool Repetition::grows_evenly(const Shape& shape) const {
  for (std::size_t axis = 0; axis < evaluate(shape, shortest_).size(); ++axis) {
    if (!step_of([&](const Case& each) { return evaluate(shape, each)[axis]; })) return false;
  }
  return true;
}

bool Repetition::can_repeat(const TensorParameter& parameter) const {
  const TensorSpec& tensor = question_.subject.tensor(parameter.name);
  const HostTensor& shortest = inputs_.at(tensor.name);
  if (parameter.fill == Fill::offsets || parameter.fill == Fill::computed)
    return shortest.shape == tensor.shape &&
           shortest == make_input(signature_, question_.subject, tensor.name);
  if (!parameter.range) return true;
  const IndexRange& range = *parameter.range;
  if (range.start.evaluate(shortest_) != range.start.evaluate(question_.subject) ||
      !step_of([&](const Case& each) { return range.stop.evaluate(each); }))
    return false;
  if (shortest.shape == tensor.shape) return true;
  return !range.is_unique && (shortest.shape.back() == tensor.shape.back() ||
                              !(range.is_sorted || range.is_unique_in_rows));
}

void Repetition::sort_inputs() {
  for (const TensorSpec& tensor : question_.subject.tensors) {
    const TensorParameter& parameter = signature_.tensor(tensor.name);
    if (!can_repeat(parameter)) {
      unrepeated_.insert(tensor.name);
    } else if (parameter.range) {
      const std::int64_t stop = parameter.range->stop.evaluate(question_.subject);
      if (stop > parameter.range->stop.evaluate(shortest_) && stop <= largest_integer(tensor.dtype))
        moved_.insert(tensor.name);
    }
    if (!signature_.is_given(tensor.name, question_.pass)) continue;
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      const auto step =
          step_of([&](const Case& each) { return each.tensor(tensor.name).shape.at(axis); });
      has_even_inputs_ &= step && (*step == 0 || !tensor.layout.axis(axis).expanded);
    }
  }
  if (!signature_.prepare || slots_.size() != 1) return;
  // An integer that `prepare` makes from the long extent, as in `index % n`, points into it.
  HostTensors prepared = inputs_of(next_, /*is_prepared=*/false);
  signature_.prepare(signature_, next_, prepared);
  for (const auto& [name, tensor] : inputs_of(next_)) {
    if (is_integer(tensor.dtype) && tensor != prepared.at(name) && !signature_.tensor(name).range &&
        slots_.front().of(question_.subject) <= largest_integer(tensor.dtype))
      moved_.insert(name);
  }
}

Folding Repetition::input_folding(const TensorSpec& longer) const {
  Folding folding;
  for (std::size_t axis = 0; axis < longer.shape.size(); ++axis) {
    const std::int64_t least = shortest_.tensor(longer.name).shape.at(axis);
    const std::int64_t step = next_.tensor(longer.name).shape.at(axis) - least;
    if (longer.shape[axis] < least || (least == 0 && longer.shape[axis] > 0))
      throw Unavailable("no short case has values that " + longer.name + " could repeat");
    folding.push_back(
        {least, longer.shape[axis], std::max<std::int64_t>(std::min(step, least), 1)});
  }
  return folding;
}

HostTensor Repetition::with_moved_indices(const std::string& name, const Case& longer) const {
  const HostTensor& tensor = inputs_.at(name);
  if (!moved_.contains(name)) return tensor;
  const std::optional<IndexRange>& range = signature_.tensor(name).range;
  const auto stop = [&](const Case& each) {
    return range ? range->stop.evaluate(each) : slots_.front().of(each);
  };
  const std::int64_t first_moved =
      (range ? range->start.evaluate(shortest_) : 0) + stop(next_) - stop(shortest_);
  const auto distance = static_cast<double>(stop(longer) - stop(shortest_));
  std::vector<double> indices = tensor.widened();
  for (double& index : indices) {
    const auto whole = static_cast<std::int64_t>(std::clamp(index, -0x1p62, 0x1p62));
    if (whole >= first_moved && !(range && range->padding == whole)) index += distance;
  }
  return {tensor.dtype, tensor.shape, indices};
}

bool Repetition::adds_zeros_to(const std::string& name) const {
  const TensorParameter& parameter = signature_.tensor(name);
  if (!adds_zeros_ || parameter.fill != Fill::data) return false;
  return question_.pass == Pass::forward || !parameter.gradient_of.empty();
}

HostTensors Repetition::inputs_of(const Case& longer, bool is_prepared) const {
  HostTensors inputs;
  for (const TensorSpec& tensor : longer.tensors) {
    const TensorParameter& parameter = signature_.tensor(tensor.name);
    inputs[tensor.name] = unrepeated_.contains(tensor.name)
                              ? make_input(signature_, longer, tensor.name)
                              : unfolded(is_prepared || parameter.range
                                             ? with_moved_indices(tensor.name, longer)
                                             : make_input(signature_, shortest_, tensor.name),
                                         input_folding(tensor), adds_zeros_to(tensor.name));
  }
  return inputs;
}

/// Each input must be what `prepare` makes of repeated values, or be one that it leaves alone.
bool Repetition::keeps_contract() const {
  if (!signature_.prepare) return true;
  const HostTensors inputs = inputs_of(next_);
  HostTensors afresh = inputs_of(next_, /*is_prepared=*/false);
  HostTensors again = inputs;
  signature_.prepare(signature_, next_, afresh);
  signature_.prepare(signature_, next_, again);
  return std::ranges::all_of(inputs, [&](const auto& named) {
    const auto& [name, tensor] = named;
    if (unrepeated_.contains(name)) return tensor == again.at(name);
    return are_close(tensor, afresh.at(name)) || are_close(tensor, again.at(name));
  });
}

Contents Repetition::contents(const TensorSpec& tensor) const {
  if (unrepeated_.contains(tensor.name))
    return contents_of({question_.subject, signature_.tensor(tensor.name)}, tensor.dtype);
  // The first repetition is made, since it may be zeros. The others are copies of it.
  Folding first = input_folding(tensor);
  Folding others = first;
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    others[axis].short_extent = first[axis].long_extent =
        std::min(first[axis].long_extent, first[axis].short_extent + first[axis].period);
    others[axis].lead = 1;
  }
  return contents_of(unfolded(with_moved_indices(tensor.name, question_.subject), first,
                              adds_zeros_to(tensor.name)),
                     others, strides_of(tensor.layout, tensor.shape));
}

Repetition::Estimates Repetition::estimates_of(const Case& longer) const {
  return estimates_of(longer, inputs_of(longer));
}

Repetition::Estimates Repetition::estimates_of(const Case& longer,
                                               const HostTensors& inputs) const {
  std::vector<Estimate> all = oracle_.estimate(question_.about(longer), inputs);
  Estimates named;
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].ranking.reset();  // It would let only one of several equal rows name an index.
    named[signature_.results_of(question_.pass).at(i).name] = std::move(all[i]);
  }
  return named;
}

Folding Repetition::result_folding(const ResultParameter& result, const Case& longer) const {
  const Integers own = evaluate(result.shape, model_);
  const Integers next = evaluate(result.shape, next_);
  const Integers shape = evaluate(result.shape, longer);
  Folding folding;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    folding.push_back(
        {own[axis], shape[axis], std::max<std::int64_t>(own[axis] - next[axis], 1), 1});
  return folding;
}

bool Repetition::repeats_in(const ResultParameter& result, const Estimate& known,
                            const Case& longer, const Estimate& found) const {
  const Estimate wanted = known.gathered(sources_of(result_folding(result, longer)), found.shape);
  if (wanted.bits || found.bits) return wanted.bits == found.bits;
  for (std::size_t i = 0; i < wanted.value.size(); ++i) {
    if (std::isfinite(wanted.magnitude[i]) &&
        !(std::isfinite(found.magnitude[i]) &&
          are_close(wanted.value[i], found.value[i], wanted.magnitude[i])))
      return false;
  }
  return true;
}

Repetition::Estimates Repetition::repeating_results() const {
  const Case longer = case_with(each(kModelPeriods + 1));
  if (!unrepeated_.empty() || !has_even_inputs_ || signature_.has_choices() ||
      !is_cheap(signature_, longer))
    return {};
  Estimates repeating;
  try {
    Estimates model = estimates_of(model_);
    Estimates found;
    for (const ResultParameter& result : signature_.results_of(question_.pass)) {
      if (!result.is_in(model_) || result.least_shape || !grows_evenly(result.shape)) continue;
      if (found.empty()) found = estimates_of(longer);
      if (repeats_in(result, model.at(result.name), longer, found.at(result.name)))
        repeating[result.name] = std::move(model.at(result.name));
    }
  } catch (const Unsupported&) {
    return {};  // The reference declines the short case, or it is too dear even so.
  }
  return repeating;
}

Estimate Repetition::estimate_at(const Selection& selection) const {
  const auto known = known_.find(selection.result);
  if (known == known_.end()) throw unknown_result(selection.result);
  const Folding folding =
      result_folding(find_named(signature_.results_of(question_.pass), "result", selection.result),
                     question_.subject);
  Selection sources = selection;
  for (std::size_t axis = 0; axis < folding.size(); ++axis) {
    for (std::int64_t& entry : sources.along[axis]) entry = folding[axis].source(entry);
  }
  return known->second.gathered(sources.places_in(known->second.shape), selection.shape());
}

void Repetition::confirm(const std::string& name) const {
  const ResultParameter& result = find_named(signature_.results_of(question_.pass), "result", name);
  const bool has_items = evaluate(result.shape, model_) != evaluate(result.shape, next_);
  if (slots_.empty() || (is_along_batch() && has_items)) return;
  for (std::int64_t most = kMostConfirmedPeriods; most > kModelPeriods; most /= 2) {
    Periods periods = periods_;
    for (std::int64_t& count : periods) count = std::min(count, most);
    const Case longer = case_with(periods);
    if (!is_cheap(signature_, longer)) continue;
    if (periods != periods_ && has_attribute_past(signature_, longer, most * kRepeatPeriod)) break;
    try {
      if (repeats_in(result, known_.at(name), longer, estimates_of(longer).at(name))) return;
      break;
    } catch (const TooDear&) {
      continue;
    }
  }
  throw unknown_result(name);
}

bool Repetition::changes_with_last_of(const std::string& input, const ResultParameter& result,
                                      const Case& longer) const {
  HostTensors inputs = inputs_of(longer);
  const auto expected = [&] {
    return expected_from(estimates_of(longer, inputs).at(result.name), question_.arithmetic,
                         dtype_of(result.type, longer));
  };
  const Expected before = expected();
  HostTensor& tensor = inputs.at(input);
  for (const double value : replacements_in(tensor, signature_.tensor(input).fill)) {
    const HostTensor element(tensor.dtype, {1}, std::span(&value, 1));
    if (!std::isfinite(element.widened().front())) continue;
    std::ranges::copy_backward(element.bytes, tensor.bytes.end());
    // `prepare` may forbid the value, or tell it to the target in another input.
    HostTensors prepared = inputs;
    if (signature_.prepare) signature_.prepare(signature_, longer, prepared);
    if (prepared == inputs && exclude_each_other(before, expected())) return true;
  }
  return false;
}

bool Repetition::needs_last_of(const std::string& input, const ResultParameter& result) const {
  const TensorParameter& parameter = signature_.tensor(input);
  const HostTensor& shortest = inputs_.at(input);
  // The elements of offsets and of indices cannot change one at a time.
  if (!known_.contains(result.name) || parameter.range || parameter.fill == Fill::offsets ||
      parameter.fill == Fill::computed || moved_.contains(input) || shortest.count() == 0 ||
      shortest.widened().size() != shortest.count())
    return false;
  // An operator may drop what is left over from groups of some size. So one of these cases leaves
  // the same remainders as the long one by powers of two, and another by small odd numbers.
  const auto with_remainders_by = [&](std::int64_t modulus) {
    Periods periods = periods_;
    for (std::int64_t& count : periods) count = std::min(count, modulus + count % modulus);
    return case_with(periods);
  };
  std::vector<Case> cases{model_, case_with(each(kModelPeriods + 1))};
  constexpr std::int64_t kOdd = 105;
  if (Case odd = with_remainders_by(kOdd); is_cheap(signature_, odd))
    cases.push_back(std::move(odd));
  std::int64_t power = kMostConfirmedPeriods / 2;
  while (power > 1 && !is_cheap(signature_, with_remainders_by(power))) power /= 2;
  cases.push_back(with_remainders_by(power));
  try {
    const auto changes = [&](const Case& one) { return changes_with_last_of(input, result, one); };
    if (!std::ranges::all_of(cases, changes)) return false;
    confirm(result.name);
    return true;
  } catch (const Unsupported&) {
    return false;
  }
}

Checkable Repetition::checkable() const {
  if (known_.empty()) return Checkable::launches;
  const bool has_all = std::ranges::all_of(signature_.results, [&](const ResultParameter& result) {
    if (!result.is_in(model_)) return true;
    // A long result that needs zeros to repeat is a scan, which a GPU may do in one thread.
    const bool is_scan =
        adds_zeros_ && evaluate(result.shape, model_) != evaluate(result.shape, next_);
    return known_.contains(result.name) && !is_scan;
  });
  return has_all ? Checkable::all : Checkable::some;
}

Checkable checkable_in(const Oracle& oracle, const Signature& signature, const Case& subject) {
  try {
    return Repetition(oracle, {signature, subject, Pass::forward, DType::f32}).checkable();
  } catch (const Unavailable&) {
    return Checkable::nothing;
  }
}

}  // namespace wavecheck
