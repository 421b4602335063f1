// The bridge for tensors that are not copied. Apart from bridge.hpp, because it needs libtorch.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

#include "harness/worker/python/bridge.hpp"

namespace wavecheck::python {

using TorchTensors = std::map<std::string, at::Tensor>;

Answer<TorchTensors> ask_torch(std::string_view what, Json fields, const TorchTensors& tensors);

}  // namespace wavecheck::python
