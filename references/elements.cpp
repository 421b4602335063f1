#include "references/elements.hpp"

#include <ATen/ops/from_blob.h>

namespace wavecheck::references {
namespace {

/// `tensor` broadcast to `shape`. An undefined one stands for zeros.
std::vector<double> spread(const at::Tensor& tensor, const Integers& shape) {
  std::vector<double> values(element_count(shape));
  if (tensor.defined() && !values.empty()) {
    at::from_blob(values.data(), shape, at::kDouble).copy_(tensor.detach());
  }
  return values;
}

}  // namespace

Estimate estimate_of(const Elements& elements, const Integers& shape) {
  return {shape, spread(elements.value, shape), spread(elements.magnitude, shape),
          spread(elements.steps, shape), spread(elements.slack, shape)};
}

}  // namespace wavecheck::references
