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

std::size_t number_of(const Question& question, const Selection& selection) {
  return index_of_name("result", selection.result,
                       names_of(question.signature.results_of(question.pass)));
}

std::size_t batch_axis(const Question& question, const Selection& selection) {
  const Signature& signature = question.signature;
  const Shape& shape = signature.results_of(question.pass)[number_of(question, selection)].shape;
  const std::optional<std::size_t> axis = axis_of(signature.streams_along, shape, question.subject);
  if (!axis) throw Unsupported(selection.result + " depends on all of an oversized batch");
  return *axis;
}

Integers distinct_items(Integers items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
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
    const std::size_t number = number_of(question, selection);
    const std::size_t axis = batch_axis(question, selection);
    const Integers items = distinct_items(selection.along[axis]);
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

    Selection among = selection;
    for (std::int64_t& item : among.along[axis])
      item = std::ranges::lower_bound(items, item) - items.begin();
    return whole.gathered(among.places_in(whole.shape), selection.shape());
  }

  bool add_reads(const Question& question, const Selection& selection,
                 Reads& reads) const override {
    const Integers items = distinct_items(selection.along[batch_axis(question, selection)]);
    for (const TensorSpec& tensor : question.subject.tensors) {
      const std::optional<std::size_t> axis =
          axis_of(question.signature.streams_along, question.signature.tensor(tensor.name).shape,
                  question.subject);
      Selection read{{}, true};
      for (std::size_t a = 0; a < tensor.shape.size(); ++a)
        read.along.push_back(a == axis ? items : consecutive(0, tensor.shape[a]));
      std::ranges::copy(read.places_in(tensor.shape), std::back_inserter(reads[tensor.name]));
    }
    return true;
  }

 private:
  std::shared_ptr<const Oracle> whole_;
};

}  // namespace

std::shared_ptr<const Oracle> by_items(std::shared_ptr<const Oracle> whole) {
  return std::make_shared<ByItems>(std::move(whole));
}

}  // namespace wavecheck
