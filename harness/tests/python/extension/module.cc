// The host's part of the extension, in the spellings of ROCm. It makes slips on request.
#include <ATen/hip/HIPContext.h>
#include <ATen/hip/impl/HIPGuardImplMasqueradingAsCUDA.h>
#include <torch/extension.h>

#include "kernels.h"

torch::Tensor twice(const torch::Tensor& given, const std::string& slip) {
  CHECK_DEVICE(given);
  if (given.is_cpu()) throw std::runtime_error("the CPU's path ran");
  at::hip::OptionalHIPGuardMasqueradingAsCUDA guard;
  if (slip != "no guard") guard.set_device(given.device());
  hipStream_t stream = c10::hip::getCurrentHIPStreamMasqueradingAsCUDA().stream();

  torch::Tensor x = given.contiguous();
  int64_t count = x.numel();
  const torch::Tensor y = torch::empty({count - (slip == "overrun")}, x.options());
  const void* source = x.data_ptr();
  if (slip == "freed") source = x.clone().data_ptr();
  if (slip == "unset") source = (x = torch::empty_like(x)).data_ptr();
  if (slip == "short" && count > 1) --count;
  if (slip == "null stream") stream = nullptr;
  double_into(source, y, count, stream);
  if (slip == "wait") C10_HIP_CHECK(hipStreamSynchronize(stream));
  return y;
}

torch::Tensor elsewhere(const torch::Tensor& x);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("twice", &twice);
  m.def("elsewhere", &elsewhere);
  m.def("add_into", &add_into);
  m.def("roll", [](const torch::Tensor& x, int64_t by, int64_t axis) { return roll(x, by, axis); });
}
