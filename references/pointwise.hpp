// References that say what one element of a result is, given its coordinates. One formula then
// serves whole tensors and the pieces of an oversized case alike.
#pragma once

#include <memory>

#include "references/arguments.hpp"
#include "references/elements.hpp"

namespace wavecheck::references {

/// The elements at `where` of the operator's result, or in the backward pass of its gradient.
///
/// The gradient of a case that fits the host comes from autograd of the forward formula. The
/// backward formula gives it its bound, and gives streamed cases their values.
using Formula = Elements (*)(Arguments& arguments, Pass pass, const Coordinates& where);

/// For an operator with one result and one gradient.
std::shared_ptr<const Oracle> pointwise_reference(Formula formula);

}  // namespace wavecheck::references
