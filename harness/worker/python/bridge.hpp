// Requests to the Python package. They travel through PyTorch's dispatcher, as calls of an operator
// that wavecheck/_bridge.py registers, so tensors cross without any Python binding of ours.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "harness/case/case_json.hpp"
#include "harness/case/host_tensor.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck::python {

template <typename Tensors>
struct Answer {
  Json fields;
  Tensors tensors;
};

/// Calls the handler `what`. What it raises comes back as the error of the same name in errors.hpp,
/// or else as std::runtime_error.
Answer<HostTensors> ask(std::string_view what, Json fields, const HostTensors& tensors = {});

/// What Python needs to know of a case to run one pass of it.
Json pass_fields(const Signature& signature, const Case& subject, Pass pass);

}  // namespace wavecheck::python
