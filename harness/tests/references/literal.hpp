// Questions for a reference that are written out in full, and libtorch views of its inputs.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/tensor.h>

#include <map>
#include <string>
#include <vector>

#include "harness/check/expected.hpp"

namespace wavecheck {

using Numbers = std::vector<double>;

/// Inputs and attributes with no declaration behind them.
class Literal {
 public:
  Literal& tensor(const std::string& name, const Integers& shape, const Numbers& values,
                  DType dtype = DType::f32) {
    std::erase_if(subject_.tensors, [&](const TensorSpec& spec) { return spec.name == name; });
    subject_.tensors.push_back({name, dtype, shape, {}});
    inputs_[name] = {dtype, shape, values};
    return *this;
  }

  Literal& attribute(const std::string& name, const Value& value) {
    subject_.attributes[name] = value;
    return *this;
  }

  /// The result `name`, as it must be when it is stored in fp32.
  [[nodiscard]] Expected expected(const Oracle& oracle, Pass pass, const std::string& name,
                                  const Integers& shape, DType arithmetic = DType::f32) const {
    ResultParameter result{name, "fp32", {}};
    for (const std::int64_t extent : shape)
      result.shape.emplace_back(std::to_string(extent).c_str());
    Signature signature;
    signature.results = signature.gradients = {result};
    return expected_from(oracle.estimate({signature, subject_, pass, arithmetic}, inputs_).front(),
                         arithmetic, DType::f32);
  }

 private:
  Case subject_;
  HostTensors inputs_;
};

inline at::Tensor as_fp64(const HostTensor& host) {
  return at::tensor(host.widened(), at::kDouble).view(host.shape);
}

inline Numbers numbers_of(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.detach().to(at::kDouble).contiguous();
  return {dense.data_ptr<double>(), dense.data_ptr<double>() + dense.numel()};
}

}  // namespace wavecheck
