#include "harness/worker/python/declared_operator.hpp"

#include "harness/case/records.hpp"
#include "harness/check/oracle.hpp"
#include "harness/check/properties/batch.hpp"
#include "harness/check/properties/laws.hpp"
#include "harness/check/trial.hpp"
#include "harness/worker/python/bridge.hpp"

namespace wavecheck {

template <>
constexpr const char* kEnumNoun<Attribute::Kind> = "kind of attribute";
template <>
constexpr const char* kEnumNoun<Demand> = "layout demand";

void from_json(const Json& text, Expression& formula) {
  formula = text.get_ref<const std::string&>().c_str();
}

void from_json(const Json& ends, Interval& interval) {
  interval = {ends.at(0), ends.at(1)};
}

}  // namespace wavecheck

namespace wavecheck::python {
namespace {

Integers integers_of(const HostTensor& tensor) {
  const std::vector<double> values = tensor.widened();
  return {values.begin(), values.end()};
}

/// From what the package's bounds/estimate.py gives.
Estimate read_estimate(const Question& question, const ResultParameter& result,
                       HostTensors& parts) {
  if (result.is_choice || !result.is_in(question.subject)) return {};
  const auto part = [&](const char* name) { return parts.at(result.name + name).widened(); };
  Estimate estimate{evaluate(result.shape, question.subject)};
  if (parts.contains(result.name + ".places")) {
    estimate.places = integers_of(parts.at(result.name + ".places"));
    estimate.shape = {std::ssize(*estimate.places)};
    if (estimate.places->empty()) return estimate;
  }
  HostTensor& value = parts.at(result.name);
  if (result.least_shape &&
      std::ranges::equal(evaluate(*result.least_shape, question.subject), value.shape,
                         std::less_equal{}) &&
      std::ranges::equal(value.shape, estimate.shape, std::less_equal{}))
    estimate.shape = value.shape;
  if (!estimate.places && value.shape != estimate.shape) {
    throw UsageError("the reference of " + question.signature.name + " gives " + result.name +
                     " the shape " + list_text(value.shape) + ", and its signature " +
                     list_text(estimate.shape));
  }
  if (!parts.contains(result.name + ".steps")) {
    const DType dtype = dtype_of(result.type, question.subject);
    // fp64 would lose the low bits.
    if (value.dtype == DType::i64 && dtype == DType::u64) value.dtype = dtype;
    estimate.bits =
        value.dtype == dtype ? std::move(value) : HostTensor(dtype, value.shape, value.widened());
    return estimate;
  }
  estimate.value = value.widened();
  estimate.magnitude = part(".magnitude");
  estimate.steps = part(".steps");
  estimate.slack = part(".slack");
  if (const auto scores = parts.find(result.name + ".scores"); scores != parts.end()) {
    // They come as [lines before, candidates, lines after].
    estimate.ranking = {scores->second.widened(),
                        scores->second.shape.at(1),
                        scores->second.shape.at(2),
                        part(".start"),
                        part(".least"),
                        part(".most")};
  }
  return estimate;
}

Json question_fields(const Question& question) {
  Json fields = pass_fields(question.signature, question.subject, question.pass);
  fields["arithmetic"] = name_of(question.arithmetic);
  fields["terms"] = {{"stores_halves", question.stores_halves},
                     {"takes_masks", question.takes_masks},
                     {"propagates_nan", question.propagates_nan},
                     {"accepts_parts", question.accepts_parts()},
                     {"has_wide_values", question.subject.values == ValueMode::wide}};
  return fields;
}

class PythonOracle final : public Oracle {
 public:
  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    const std::vector<ResultParameter>& results = question.signature.results_of(question.pass);
    if (std::ranges::all_of(results, &ResultParameter::is_choice))
      return std::vector<Estimate>(results.size());
    HostTensors parts = ask("estimate", question_fields(question), inputs).tensors;
    if (parts.empty()) throw TooDear();
    std::vector<Estimate> estimates;
    estimates.reserve(results.size());
    for (const ResultParameter& result : results)
      estimates.push_back(read_estimate(question, result, parts));
    return estimates;
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& /*selection*/) const override {
    throw Unavailable("the reference of " + question.signature.name + " needs whole tensors");
  }
};

void prepare_in_python(const Signature& signature, const Case& subject, HostTensors& inputs) {
  for (auto& [name, tensor] :
       ask("prepare", pass_fields(signature, subject, Pass::forward), inputs).tensors) {
    inputs.at(name) = std::move(tensor);
  }
}

Outcome check_law_in_python(Trial& trial) {
  HostTensors tensors = trial.inputs();
  for (const ResultParameter& result : trial.results(Pass::forward))
    tensors["result." + result.name] = trial.run(Pass::forward).values(result);
  ask("law", pass_fields(trial.signature(), trial.subject(), Pass::forward), tensors);
  return Outcome::passed;
}

void judge_in_python(const Question& question, const HostTensors& inputs,
                     const HostTensors& results) {
  HostTensors tensors = inputs;
  for (const auto& [name, result] : results) tensors["result." + name] = result;
  ask("judge", question_fields(question), tensors);
}

Signature read_signature(const Json& json) {
  auto signature = Records::parse<Signature>(json);
  for (auto* results : {&signature.results, &signature.gradients}) {
    for (ResultParameter& result : *results) result.may_be_view = true;
  }
  if (json.at("prepares")) signature.prepare = prepare_in_python;
  if (!json.at("work").is_null()) {
    signature.work = [work = json.at("work").get<Expression>()](const Case& subject) {
      return work.evaluate(subject);
    };
  }
  return signature;
}

}  // namespace

Operator declared_operator(const Json& declaration) {
  Operator op{read_signature(declaration), std::make_shared<PythonOracle>()};
  op.properties = declaration.at("properties");
  op.has_measured_bound = declaration.at("has_measured_bound");
  if (op.signature.has_choices()) op.judge = judge_in_python;
  if (declaration.at("linear")) op.laws.push_back(adjoint_law());
  if (declaration.at("has_law")) op.laws.push_back({Pass::forward, check_law_in_python});
  if (!declaration.at("batch").is_null() && !op.signature.is_random)
    op.rebatch = batch_along(declaration.at("batch"));
  if (!declaration.at("batch").is_null()) op.signature.streams_along = declaration.at("batch");
  if (op.signature.streams) op.oracle = by_items(op.oracle);
  if (declaration.at("has_source")) {
    const std::string name = op.signature.name;
    op.draw_literal = [name](std::uint64_t bits) -> std::string {
      return ask("draw", {{"op", name}, {"bits", bits}}).fields.at("literal");
    };
    op.specialise = [name](const std::string& literal) {
      return declared_operator(ask("specialise", {{"op", name}, {"literal", literal}}).fields);
    };
  }
  return op;
}

Support declared_support(const Json& declaration) {
  auto support = Records::parse<Support>(declaration);
  support.has_backward = support.has_fakes = true;
  return support;
}

}  // namespace wavecheck::python
