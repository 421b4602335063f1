// A formula of single elements, in one pass. Most cases are small, and each of libtorch's operators
// then costs more to start than to run.
#pragma once

#include <ATen/TensorIterator.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <span>
#include <utility>

namespace wavecheck::references {

/// `function` of each element of an int64 tensor. The result has the type that it returns.
template <typename Function>
at::Tensor mapped(const at::Tensor& index, Function function) {
  using Result = decltype(function(std::int64_t{}));
  const at::Tensor dense = index.contiguous();
  at::Tensor result = at::empty(dense.sizes(), c10::CppTypeToScalarType<Result>::value);
  std::ranges::transform(std::span(dense.const_data_ptr<std::int64_t>(), dense.numel()),
                         result.mutable_data_ptr<Result>(), function);
  return result;
}

/// `function` of the elements of fp64 tensors that broadcast together. Autograd does not see it.
template <typename Function, typename... Tensors>
at::Tensor elementwise(Function function, const Tensors&... inputs) {
  at::TensorIteratorConfig config;
  config.add_owned_output(at::Tensor());
  (config.add_const_input(inputs), ...);
  at::TensorIterator iterator = config.build();
  TORCH_CHECK(iterator.dtype() == at::kDouble);
  iterator.for_each([&](char** data, const std::int64_t* strides, std::int64_t count) {
    [&]<std::size_t... kInput>(std::index_sequence<kInput...>) {
      for (std::int64_t i = 0; i < count; ++i) {
        *reinterpret_cast<double*>(data[0] + i * strides[0]) =
            function(*reinterpret_cast<double*>(data[kInput + 1] + i * strides[kInput + 1])...);
      }
    }(std::index_sequence_for<Tensors...>{});
  });
  return iterator.output();
}

}  // namespace wavecheck::references
