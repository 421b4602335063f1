// How an operator tells the batch property what its batch is.
#pragma once

#include "harness/check/operator.hpp"

namespace wavecheck {

/// The batch is a dimension, whose items are its indices; or a list of lengths, whose items are the
/// sequences. A tensor carries it on the axis whose formula is `dim`, or the sum of that list or of
/// one beside it.
Rebatch batch_along(std::string dim);

/// The batch is the entry of the list dimension that `entry` picks, if it picks one.
Rebatch batch_along(std::string dim, std::function<std::optional<std::size_t>(const Case&)> entry);

}  // namespace wavecheck
