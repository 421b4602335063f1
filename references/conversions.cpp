#include "references/conversions.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <cstring>

namespace wavecheck::references {
namespace {

constexpr std::array kTypes{at::kFloat,         at::kHalf,
                            at::kBFloat16,      at::kDouble,
                            at::kByte,          at::kInt,
                            at::kLong,          at::kComplexDouble,
                            at::kBool,          at::kChar,
                            at::kShort,         at::kUInt16,
                            at::kUInt32,        at::kUInt64,
                            at::kFloat8_e4m3fn, at::kFloat8_e4m3fnuz,
                            at::kFloat8_e5m2,   at::kFloat8_e5m2fnuz};
static_assert(kTypes.size() == kDTypes.size());

}  // namespace

at::ScalarType scalar_type(DType dtype) {
  return kTypes.at(static_cast<std::size_t>(dtype));
}

std::optional<DType> dtype_for(at::ScalarType type) {
  const auto* found = std::ranges::find(kTypes, type);
  if (found == kTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kTypes.begin());
}

at::Tensor torch_copy(const void* elements, const Integers& shape, DType dtype) {
  at::Tensor tensor = at::empty(shape, scalar_type(dtype));
  if (tensor.numel() > 0) std::memcpy(tensor.data_ptr(), elements, tensor.nbytes());
  return tensor;
}

at::Tensor torch_copy(const HostTensor& tensor) {
  return torch_copy(tensor.bytes.data(), tensor.shape, tensor.dtype);
}

HostTensor host_copy(const at::Tensor& tensor) {
  HostTensor host;
  host.dtype = dtype_for(tensor.scalar_type()).value();
  host.shape = tensor.sizes().vec();
  const at::Tensor dense = tensor.cpu().contiguous();
  const auto* first = static_cast<const std::byte*>(dense.const_data_ptr());
  host.bytes.assign(first, first + dense.nbytes());
  return host;
}

}  // namespace wavecheck::references
