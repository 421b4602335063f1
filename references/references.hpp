// The references, each written from its operator's formula in fp64 libtorch on the CPU. None calls
// the operator that it checks. This header has no libtorch in it.
#pragma once

#include <memory>
#include <string>

#include "harness/check/oracle.hpp"

namespace wavecheck {

std::shared_ptr<const Oracle> roll_reference();
std::shared_ptr<const Oracle> rope_reference();
std::shared_ptr<const Oracle> rope_cached_reference();
std::shared_ptr<const Oracle> rope_thd_reference();
std::shared_ptr<const Oracle> rope_2d_reference();
std::shared_ptr<const Oracle> curope_reference();
std::shared_ptr<const Oracle> index_put_reference();
std::shared_ptr<const Oracle> varlen_attention_reference();

/// The release of the libtorch that they were built with.
std::string libtorch_version();

/// Workers already fill the cores, and libtorch's own threads would only fight them.
void use_one_reference_thread();

}  // namespace wavecheck
