#include "harness/python/declared_operator.hpp"

#include "harness/case/names.hpp"
#include "harness/properties/batch.hpp"
#include "harness/properties/laws.hpp"
#include "harness/python/bridge.hpp"
#include "harness/trial/by_items.hpp"
#include "harness/trial/trial.hpp"

namespace wavecheck::python {
namespace {

template <typename Read>
auto each(const Json& list, Read read) {
  std::vector<decltype(read(list))> items;
  items.reserve(list.size());
  for (const Json& item : list) items.push_back(read(item));
  return items;
}

template <typename Enum>
Enum named(const Json& name, std::string_view what, const std::vector<std::string>& names) {
  return static_cast<Enum>(index_of_name(what, name.get<std::string>(), names));
}

DType read_dtype(const Json& name) {
  return dtype_named(name.get<std::string>());
}

Expression read_formula(const Json& text) {
  return text.get_ref<const std::string&>().c_str();
}

std::optional<Interval> read_interval(const Json& ends) {
  if (ends.is_null()) return std::nullopt;
  return Interval{ends.at(0), ends.at(1)};
}

Dimension read_dimension(const Json& json) {
  Dimension dim{.name = json.at("name"),
                .least = json.at("least"),
                .grows = json.at("grows"),
                .zero_percent = json.at("zero_percent"),
                .entries = read_interval(json.at("entries")),
                .typical = read_interval(json.at("typical"))};
  if (!json.at("most").is_null()) dim.usual_most = json.at("most");
  return dim;
}

TypeVariable read_type(const Json& json) {
  return {json.at("name"), each(json.at("choices"), read_dtype)};
}

Attribute read_attribute(const Json& json) {
  return {.name = json.at("name"),
          .kind = named<Attribute::Kind>(
              json.at("kind"), "kind of attribute",
              {"choice", "real", "axes", "per_axis", "integer", "axis_set", "formula"}),
          .choices = each(json.at("choices"), read_value),
          .of = json.at("of"),
          .magnitude = json.at("magnitude")};
}

TensorParameter read_tensor(const Json& json) {
  return {
      .name = json.at("name"),
      .type = json.at("type"),
      .shape = each(json.at("shape"), read_formula),
      .fill = named<Fill>(json.at("fill"), "fill", {"data", "angle", "unit", "position"}),
      .gradient_of = json.at("gradient_of"),
      .expands = named<Expands>(json.at("expands"), "rule", {"unless_written", "never", "always"})};
}

ResultParameter read_result(const Json& json) {
  return {.name = json.at("name"),
          .type = json.at("type"),
          .shape = each(json.at("shape"), read_formula),
          .of = json.at("of"),
          .may_be_view = true};
}

Limit read_limit(const Json& json) {
  return {read_formula(json.at(0)), json.at(1)};
}

Integers integers_of(const HostTensor& tensor) {
  const std::vector<double> values = tensor.widened();
  return {values.begin(), values.end()};
}

/// From what the package's bounds/estimate.py gives.
Estimate read_estimate(const Question& question, const ResultParameter& result,
                       HostTensors& parts) {
  const auto part = [&](const char* name) { return parts.at(result.name + name).widened(); };
  Estimate estimate{evaluate(result.shape, question.subject)};
  if (parts.contains(result.name + ".places")) {
    estimate.places = integers_of(parts.at(result.name + ".places"));
    estimate.shape = {std::ssize(*estimate.places)};
    if (estimate.places->empty()) return estimate;
  }
  HostTensor& value = parts.at(result.name);
  if (!estimate.places && value.shape != estimate.shape) {
    throw UsageError("the reference of " + question.signature.name + " gives " + result.name +
                     " the shape " + list_text(value.shape) + ", and its signature " +
                     list_text(estimate.shape));
  }
  if (!parts.contains(result.name + ".steps")) {
    const DType dtype = dtype_of(result.type, question.subject);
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

class PythonOracle final : public Oracle {
 public:
  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    Json fields = pass_fields(question.signature, question.subject, question.pass);
    fields["arithmetic"] = name_of(question.arithmetic);
    fields["terms"] = {{"stores_halves", question.stores_halves},
                       {"takes_masks", question.takes_masks},
                       {"propagates_nan", question.propagates_nan},
                       {"accepts_parts", question.accepts_parts()},
                       {"has_wide_values", question.subject.values == ValueMode::wide}};
    HostTensors parts = ask("estimate", std::move(fields), inputs).tensors;
    if (parts.empty()) throw TooDear();
    std::vector<Estimate> estimates;
    for (const ResultParameter& result : question.signature.results_of(question.pass))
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

Signature read_signature(const Json& json) {
  Signature signature{.name = json.at("name"),
                      .summary = json.at("summary"),
                      .dims = each(json.at("dims"), read_dimension),
                      .types = each(json.at("types"), read_type),
                      .attributes = each(json.at("attributes"), read_attribute),
                      .tensors = each(json.at("tensors"), read_tensor),
                      .results = each(json.at("results"), read_result),
                      .gradients = each(json.at("gradients"), read_result),
                      .limits = each(json.at("limits"), read_limit),
                      .moves_data = json.at("moves_data"),
                      .streams = false,
                      .channels_last = json.at("channels_last")};
  if (json.at("prepares")) signature.prepare = prepare_in_python;
  if (!json.at("work").is_null()) {
    signature.work = [work = read_formula(json.at("work"))](const Case& subject) {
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
  if (declaration.at("linear")) op.laws.push_back(adjoint_law());
  if (declaration.at("has_law")) op.laws.push_back({Pass::forward, check_law_in_python});
  if (!declaration.at("batch").is_null()) op.rebatch = batch_along(declaration.at("batch"));
  if (declaration.at("streams")) {
    op.signature.streams = true;
    op.signature.streams_along = declaration.at("batch");
    op.oracle = by_items(op.oracle);
  }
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

Support declared_support(const Json& declaration, const Operator& op) {
  const bool is_measured = op.has_measured_bound;
  if (declaration.at("propagates_nan") && !is_measured) {
    throw UsageError("propagates_nan is for operators with the default error bound, and " +
                     op.signature.name + " has its own");
  }
  Support support{.options = declaration.at("options"),
                  .dtypes = std::nullopt,
                  .has_backward = true,
                  .bit_exact = declaration.at("bit_exact"),
                  .rounds_each_step = declaration.at("rounds_each_step"),
                  .forms = declaration.at("forms"),
                  .validates = declaration.at("validates"),
                  .has_fakes = true,
                  .stores_halves = is_measured && !declaration.at("rounds_once"),
                  .takes_masks = is_measured && !declaration.at("finite_inputs"),
                  .finite_inputs = declaration.at("finite_inputs"),
                  .propagates_nan = declaration.at("propagates_nan")};
  if (!declaration.at("dtypes").is_null())
    support.dtypes = each(declaration.at("dtypes"), read_dtype);
  for (const auto& [tensor, demands] : declaration.at("layouts").items()) {
    support.layouts[tensor] = each(demands, [](const Json& demand) {
      return named<Demand>(demand, "layout demand", demand_names());
    });
  }
  return support;
}

}  // namespace wavecheck::python
