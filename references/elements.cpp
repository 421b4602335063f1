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
  const Integers part = elements.places.defined() ? elements.places.sizes().vec() : shape;
  Estimate estimate{part, spread(elements.value, part), spread(elements.magnitude, part),
                    spread(elements.steps, part), spread(elements.slack, part)};
  if (elements.places.defined()) {
    const std::vector<double> places = spread(elements.places, part);
    estimate.places.emplace(places.begin(), places.end());
  }
  return estimate;
}

}  // namespace wavecheck::references
