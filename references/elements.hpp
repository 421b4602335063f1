// A result and its error bound as libtorch tensors, and the way from there to an `Estimate`.
#pragma once

#include <ATen/core/Tensor.h>

#include "harness/check/oracle.hpp"

namespace wavecheck::references {

/// Tensors that broadcast to the elements asked for. `Estimate` says what each means. An element
/// that is a plain copy needs only `value`.
struct Elements {
  at::Tensor value;
  at::Tensor magnitude = {};
  at::Tensor steps = {};
  at::Tensor slack = {};
  /// If they are a part of the result: the row-major index of each. None leaves the result out.
  at::Tensor places = {};
};

/// The most elements of a result that are worth checking, where a part will do.
inline constexpr std::int64_t kEnoughElements = 1 << 19;

Estimate estimate_of(const Elements& elements, const Integers& shape);

}  // namespace wavecheck::references
