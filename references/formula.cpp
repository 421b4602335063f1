#include "references/formula.hpp"

#include <ATen/ops/from_blob.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "harness/base/errors.hpp"
#include "references/conversions.hpp"

namespace wavecheck::references {
namespace {

/// `tensor` broadcast to `shape`. An undefined one stands for zeros.
std::vector<double> spread(const at::Tensor& tensor, const Integers& shape) {
  const std::int64_t count = element_count(shape);
  if (tensor.defined() && tensor.sizes() == shape && tensor.scalar_type() == at::kDouble &&
      tensor.is_contiguous())
    return {tensor.const_data_ptr<double>(), tensor.const_data_ptr<double>() + count};
  std::vector<double> values(count);
  if (tensor.defined() && !values.empty()) {
    at::from_blob(values.data(), shape, at::kDouble).copy_(tensor.detach());
  }
  return values;
}

Estimate estimate_of(const Elements& elements, const Integers& shape) {
  const Integers part = elements.places.defined() ? elements.places.sizes().vec() : shape;
  Estimate estimate{part, spread(elements.value, part), spread(elements.magnitude, part),
                    spread(elements.steps, part), spread(elements.slack, part)};
  if (elements.places.defined()) {
    const std::vector<double> places = spread(elements.places, part);
    estimate.places.emplace(places.begin(), places.end());
  }
  return estimate;
}

Estimate bits_of(const at::Tensor& value, const Integers& shape) {
  return {.shape = shape, .bits = host_copy(value.sizes() == shape ? value : value.expand(shape))};
}

/// A box of about `kEnoughElements`, thinned from the outer axes inwards.
Selection part_of(const Integers& shape, std::uint64_t key) {
  Selection part{{}, true};
  std::int64_t excess = (element_count(shape) + kEnoughElements - 1) / kEnoughElements;
  for (const std::int64_t extent : shape) {
    const std::int64_t kept =
        std::ssize(part.along.emplace_back(some_of(extent, extent / excess, key)));
    excess = (excess * kept + extent - 1) / extent;
  }
  return part;
}

/// Adds `spread(tensor, shape)` to `values`.
void append(const at::Tensor& tensor, const Integers& shape, std::vector<double>& values) {
  if (!tensor.defined()) return values.resize(values.size() + element_count(shape));
  const at::Tensor dense = tensor.to(at::kDouble).expand(shape).contiguous();
  const auto* first = dense.const_data_ptr<double>();
  values.insert(values.end(), first, first + dense.numel());
}

/// Cuts a box, in row-major order, into blocks so small that a formula's temporaries stay in the
/// core's own cache.
void for_each_block(const Selection& box, const std::function<void(const Selection&)>& visit) {
  constexpr std::int64_t kBlockElements = 20000;
  if (!box.is_box || element_count(box.shape()) <= kBlockElements) return visit(box);
  Selection half = box;
  Integers& outer = *std::ranges::find_if(half.along, [](auto& axis) { return axis.size() > 1; });
  Integers later(outer.begin() + std::ssize(outer) / 2, outer.end());
  outer.resize(outer.size() / 2);
  for_each_block(half, visit);
  outer = std::move(later);
  for_each_block(half, visit);
}

class PointwiseOracle final : public Oracle {
 public:
  explicit PointwiseOracle(Formula formula) : formula_(formula) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    std::vector<Estimate> estimates;  // A braced list would copy it.
    estimates.push_back(only_estimate(question, inputs));
    return estimates;
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& selection) const override {
    const c10::InferenceMode unrecorded;
    const bool raw = question.signature.moves_data;
    Arguments arguments(question, nullptr, raw);
    const auto elements_at = [&](const Selection& some) {
      return formula_(arguments, question.pass, coordinates_of(some));
    };
    if (raw) return bits_of(elements_at(selection).value, selection.shape());
    Estimate whole{selection.shape()};
    for (auto* field : {&whole.value, &whole.magnitude, &whole.steps, &whole.slack})
      field->reserve(element_count(whole.shape));
    for_each_block(selection, [&](const Selection& block) {
      const Elements elements = elements_at(block);
      append(elements.value, block.shape(), whole.value);
      append(elements.magnitude, block.shape(), whole.magnitude);
      append(elements.steps, block.shape(), whole.steps);
      append(elements.slack, block.shape(), whole.slack);
    });
    return whole;
  }

  bool add_reads(const Question& question, const Selection& selection,
                 Reads& reads) const override {
    Arguments arguments(question, nullptr, question.signature.moves_data);
    arguments.note_reads_in(reads);
    formula_(arguments, question.pass, coordinates_of(selection));
    return true;
  }

 private:
  [[nodiscard]] Estimate only_estimate(const Question& question, const HostTensors& inputs) const {
    const ResultParameter& result = question.signature.results_of(question.pass).front();
    const Integers shape = evaluate(result.shape, question.subject);
    if (element_count(shape) == 0) return {shape};
    // A part is made from the case's own data, which has no patterns.
    if (question.accepts_parts() && element_count(shape) > kEnoughElements &&
        !question.subject.has_row_patterns()) {
      const Selection part = part_of(shape, question.subject.data_seed);
      Estimate estimate = estimate_at(question, part);
      estimate.places = part.places_in(shape);
      return estimate;
    }
    const bool raw = question.signature.moves_data && question.pass == Pass::forward;
    // Autograd's bookkeeping is much of the cost of a small tensor.
    std::optional<c10::InferenceMode> unrecorded;
    if (question.pass == Pass::forward) unrecorded.emplace();
    Arguments arguments(question, &inputs, raw);
    Elements elements = formula_(arguments, question.pass, coordinates_of(shape));
    if (raw) return bits_of(elements.value, shape);
    if (question.pass == Pass::backward) elements.value = autograd(question, arguments);
    return estimate_of(elements, shape);
  }

  at::Tensor autograd(const Question& question, Arguments& arguments) const {
    const Signature& signature = question.signature;
    const ResultParameter& result = signature.results.front();
    const at::Tensor input = arguments.tensor(signature.gradients.front().of).requires_grad_();
    const Integers shape = evaluate(result.shape, question.subject);
    const at::Tensor output = formula_(arguments, Pass::forward, coordinates_of(shape)).value;
    const auto upstream =
        std::ranges::find(signature.tensors, result.name, &TensorParameter::gradient_of);
    output.expand(shape).backward(arguments.tensor(upstream->name));
    return input.grad();
  }

  Formula formula_;
};

class WholeOracle final : public Oracle {
 public:
  explicit WholeOracle(WholeFormula formula) : formula_(formula) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    Arguments arguments(question, &inputs, false);
    const Results results = formula_(arguments, question.pass);
    std::vector<Estimate> estimates;
    for (const ResultParameter& result : question.signature.results_of(question.pass)) {
      estimates.push_back(
          estimate_of(results.at(result.name), evaluate(result.shape, question.subject)));
    }
    return estimates;
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& /*selection*/) const override {
    throw Unavailable("the reference of " + question.signature.name +
                      " needs whole tensors, and this case is too large to hold");
  }

 private:
  WholeFormula formula_;
};

}  // namespace

std::shared_ptr<const Oracle> pointwise_reference(Formula formula) {
  return std::make_shared<PointwiseOracle>(formula);
}

std::shared_ptr<const Oracle> whole_reference(WholeFormula formula) {
  return std::make_shared<WholeOracle>(formula);
}

}  // namespace wavecheck::references
