#pragma once

#include <memory>
#include <string>

#include "harness/check/oracle.hpp"

namespace wavecheck {

/// Lets a reference that needs whole tensors check a piece of an oversized case: it is given only
/// the items, along the signature's `streams_along`, that the piece lies in. The inputs must be
/// plain generated data, with no `prepare`.
std::shared_ptr<const Oracle> by_items(std::shared_ptr<const Oracle> whole);

}  // namespace wavecheck
