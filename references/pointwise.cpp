#include "references/pointwise.hpp"

#include <ATen/ops/from_blob.h>

#include <algorithm>

namespace wavecheck::references {
namespace {

Estimate bits_of(const at::Tensor& value, DType dtype, const Integers& shape) {
  HostTensor bits(dtype, shape);
  at::from_blob(bits.bytes.data(), shape, value.scalar_type()).copy_(value);
  return {.shape = shape, .bits = std::move(bits)};
}

class PointwiseOracle final : public Oracle {
 public:
  explicit PointwiseOracle(Formula formula) : formula_(formula) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    const ResultParameter& result = question.signature.results_of(question.pass).front();
    const Integers shape = evaluate(result.shape, question.subject);
    if (element_count(shape) == 0) return {{shape}};
    const bool raw = question.signature.moves_data && question.pass == Pass::forward;
    Arguments arguments(question, &inputs, raw);
    Elements elements = formula_(arguments, question.pass, coordinates_of(shape));
    if (raw) return {bits_of(elements.value, dtype_of(result.type, question.subject), shape)};
    if (question.pass == Pass::backward) elements.value = autograd(question, arguments);
    return {estimate_of(elements, shape)};
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& selection) const override {
    const bool raw = question.signature.moves_data;
    Arguments arguments(question, nullptr, raw);
    const Elements elements = formula_(arguments, question.pass, coordinates_of(selection));
    if (!raw) return estimate_of(elements, selection.shape());
    const ResultParameter& result = question.signature.results_of(question.pass).front();
    return bits_of(elements.value, dtype_of(result.type, question.subject), selection.shape());
  }

 private:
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

}  // namespace

std::shared_ptr<const Oracle> pointwise_reference(Formula formula) {
  return std::make_shared<PointwiseOracle>(formula);
}

}  // namespace wavecheck::references
