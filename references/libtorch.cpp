#include <ATen/Parallel.h>
#include <torch/version.h>

#include "references/references.hpp"

namespace wavecheck {

std::string libtorch_version() {
  return TORCH_VERSION;
}

void use_one_reference_thread() {
  at::set_num_threads(1);
}

}  // namespace wavecheck
