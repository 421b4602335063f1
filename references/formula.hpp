// The two ways to write a reference as a formula over libtorch's tensors.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "references/arguments.hpp"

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

/// The elements at `where` of the operator's result, or in the backward pass of its gradient. One
/// formula then serves whole tensors and the pieces of an oversized case alike.
///
/// The gradient of a case that fits the host comes from autograd of the forward formula. The
/// backward formula gives it its bound, and gives streamed cases their values.
using Formula = Elements (*)(Arguments& arguments, Pass pass, const Coordinates& where);

/// For an operator with one result and one gradient.
std::shared_ptr<const Oracle> pointwise_reference(Formula formula);

/// By the signature's names.
using Results = std::map<std::string, Elements>;

/// Every result of the pass.
using WholeFormula = Results (*)(Arguments& arguments, Pass pass);

/// For an operator in which an element depends on too many inputs to be computed alone. It cannot
/// check a streamed case.
std::shared_ptr<const Oracle> whole_reference(WholeFormula formula);

}  // namespace wavecheck::references
