// From the module interface's types to the kernels' own, which know nothing of the harness.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "harness/targets/module.hpp"
#include "kernels/common/tensor.hpp"

namespace wavecheck::bindings {

inline kernels::Layout layout_of(const module::Tensor& tensor) {
  return {tensor.rank, tensor.sizes, tensor.strides};
}

inline kernels::Scalar scalar_of(DType dtype) {
  switch (dtype) {
    case DType::f32: return kernels::Scalar::f32;
    case DType::f16: return kernels::Scalar::f16;
    case DType::bf16: return kernels::Scalar::bf16;
    case DType::i32: return kernels::Scalar::i32;
    case DType::i64: return kernels::Scalar::i64;
    default: throw std::invalid_argument("no kernel computes with " + std::string(name_of(dtype)));
  }
}

inline kernels::Tensor tensor_of(const module::Tensor& tensor) {
  return {tensor.data, scalar_of(tensor.dtype), layout_of(tensor)};
}

inline hipStream_t stream_of(const module::Call& call) {
  return static_cast<hipStream_t>(call.stream());
}

/// What the kernel reads: the argument `name` going forward, the upstream gradient going backward.
inline module::Tensor source_of(const module::Call& call, const char* name,
                                kernels::Direction direction) {
  return call.input(direction == kernels::Direction::forward ? name : "grad");
}

/// Allocates what the kernel writes, shaped like `source`. Null `strides` mean dense.
inline module::Tensor allocate_result(module::Call& call, const module::Tensor& source,
                                      kernels::Direction direction,
                                      const std::int64_t* strides = nullptr) {
  return call.output(direction == kernels::Direction::forward ? "y" : "dx", source.dtype,
                     source.rank, source.sizes.data(), strides);
}

/// Binds an operator whose two directions are one function. All of ours are bit-exact and
/// capturable.
template <hipError_t (*Run)(module::Call&, kernels::Direction)>
module::Binding bind(const char* op, const char* options, const char* dtypes) {
  module::Binding binding;
  binding.op = op;
  binding.forward = [](module::Call& call) -> int {
    return Run(call, kernels::Direction::forward);
  };
  binding.backward = [](module::Call& call) -> int {
    return Run(call, kernels::Direction::backward);
  };
  binding.options = options;
  binding.dtypes = dtypes;
  binding.bit_exact = true;
  binding.capturable = true;
  return binding;
}

}  // namespace wavecheck::bindings
