// The elements of an index tensor. Each follows from its place alone, so that a tensor of any size
// can be made a piece at a time. Stored cases depend on these values: they never change.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/case/signature.hpp"

namespace wavecheck {

/// Makes the function that gives an element from its row-major index. Throws Unsupported if the
/// range has too few values for the tensor.
std::function<std::int64_t(std::uint64_t)> indices_in(const IndexRange& range, const Case& subject,
                                                      const TensorSpec& tensor, std::uint64_t key);

}  // namespace wavecheck
