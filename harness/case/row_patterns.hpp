// The value modes that models have: normal data, with a pattern along the last axis. Like all data,
// they are made with exactly rounded arithmetic alone, and never change.
#pragma once

#include "harness/case/host_tensor.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// Whether the tensor is floating data that the forward pass is given. No other gets a pattern.
bool takes_row_patterns(const TensorParameter& parameter, const TensorSpec& spec);

/// The place in the case of the tensor whose rows get the patterns: the main one if it can.
std::size_t patterned_place(const Signature& signature, const Case& subject);

/// Puts the case's pattern into `tensor`, which holds normal values. Masks go to the one tensor
/// whose place is the data seed's remainder, and the others to all of the patterned one's rank.
void add_row_patterns(const Signature& signature, const Case& subject,
                      const TensorParameter& parameter, HostTensor& tensor);

}  // namespace wavecheck
