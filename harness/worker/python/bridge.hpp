// Requests to the Python package. They travel through PyTorch's dispatcher, as calls of an operator
// that wavecheck/_bridge.py registers, so tensors cross without any Python binding of ours.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "harness/case/case_json.hpp"
#include "harness/case/host_tensor.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck::python {

/// Starts, in this process, the interpreter whose PyTorch this build links, and has it import the
/// package's end of the bridge. A second call does nothing. Throws Unavailable.
void start_interpreter();

using TorchTensors = std::map<std::string, at::Tensor>;

template <typename Tensors>
struct Answer {
  Json fields;
  Tensors tensors;
};

/// Calls the handler `what`. What it raises comes back as the error of the same name in errors.hpp,
/// or else as std::runtime_error.
Answer<HostTensors> ask(std::string_view what, Json fields, const HostTensors& tensors = {});
/// The same for tensors that are not copied.
Answer<TorchTensors> ask_torch(std::string_view what, Json fields, const TorchTensors& tensors);

/// What Python needs to know of a case to run one pass of it.
Json pass_fields(const Signature& signature, const Case& subject, Pass pass);

}  // namespace wavecheck::python
