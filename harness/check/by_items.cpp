#include <algorithm>

#include "harness/base/names.hpp"
#include "harness/case/data.hpp"
#include "harness/check/oracle.hpp"

namespace wavecheck {
namespace {

std::optional<std::size_t> axis_of(const std::string& dim, const Shape& shape,
                                   const Case& subject) {
  const auto place = std::ranges::find(shape, dim, &Expression::text);
  if (place == shape.end()) return std::nullopt;
  return evaluate({shape.begin(), place}, subject).size();
}

/// The tensor's elements at `items` along `axis`, as a tensor of `shape`.
HostTensor items_of(const TensorData& data, DType dtype, const Integers& shape,
                    std::optional<std::size_t> axis, const Integers& items) {
  std::vector<std::uint64_t> counters{0};
  for (std::size_t a = 0; a < shape.size(); ++a) {
    std::vector<std::uint64_t> longer;
    for (const std::uint64_t outer : counters) {
      for (std::int64_t i = 0; i < shape[a]; ++i)
        longer.push_back(outer + (a == axis ? items[i] : i) * data.weights()[a]);
    }
    counters = std::move(longer);
  }
  HostTensor tensor(dtype, shape);
  data.generate(counters, tensor.bytes.data());
  return tensor;
}

Estimate gathered(const Estimate& whole, const Integers& indices, const Integers& shape) {
  if (whole.bits) return {.shape = shape, .bits = whole.bits->gathered(indices, shape)};
  Estimate part{shape};
  for (const auto field :
       {&Estimate::value, &Estimate::magnitude, &Estimate::steps, &Estimate::slack}) {
    for (const std::int64_t index : indices) (part.*field).push_back((whole.*field)[index]);
  }
  if (!whole.ranking) return part;
  part.ranking = {whole.ranking->scores, whole.ranking->count, whole.ranking->stride};
  for (const auto field : {&Ranking::start, &Ranking::least, &Ranking::most}) {
    for (const std::int64_t index : indices)
      (*part.ranking.*field).push_back((*whole.ranking.*field)[index]);
  }
  return part;
}

class ByItems final : public Oracle {
 public:
  explicit ByItems(std::shared_ptr<const Oracle> whole) : whole_(std::move(whole)) {}

  [[nodiscard]] std::vector<Estimate> estimate(const Question& question,
                                               const HostTensors& inputs) const override {
    return whole_->estimate(question, inputs);
  }

  [[nodiscard]] Estimate estimate_at(const Question& question,
                                     const Selection& selection) const override {
    const Signature& signature = question.signature;
    const std::string& dim = signature.streams_along;
    const std::vector<ResultParameter>& results = signature.results_of(question.pass);
    const std::size_t number = index_of_name("result", selection.result, names_of(results));
    const std::optional<std::size_t> axis = axis_of(dim, results[number].shape, question.subject);
    if (!axis) throw Unsupported(selection.result + " depends on all of an oversized batch");

    Integers items = selection.along[*axis];
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    Case few = with_dense_layouts(question.subject);
    few.strength = Strength::ordinary;
    few.dims[dim] = std::ssize(items);
    few = settle(signature, std::move(few));
    HostTensors inputs;
    for (const TensorSpec& tensor : few.tensors) {
      const TensorParameter& parameter = signature.tensor(tensor.name);
      inputs[tensor.name] = items_of({question.subject, parameter}, tensor.dtype, tensor.shape,
                                     axis_of(dim, parameter.shape, few), items);
    }
    const Estimate whole = whole_->estimate(question.about(few), inputs).at(number);

    const Integers strides = dense_strides(whole.shape);
    Integers indices(element_count(selection.shape()));
    for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
      Integers where = selection.coordinates(i);
      where[*axis] = std::ranges::lower_bound(items, where[*axis]) - items.begin();
      for (std::size_t a = 0; a < where.size(); ++a) indices[i] += where[a] * strides[a];
    }
    return gathered(whole, indices, selection.shape());
  }

 private:
  std::shared_ptr<const Oracle> whole_;
};

}  // namespace

std::shared_ptr<const Oracle> by_items(std::shared_ptr<const Oracle> whole) {
  return std::make_shared<ByItems>(std::move(whole));
}

}  // namespace wavecheck
