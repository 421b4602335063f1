#include "harness/pytorch/twins.hpp"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

using emulator::HostAccess;

void copy_geometry(const at::Tensor& to, const at::Tensor& from) {
  to.unsafeGetTensorImpl()->set_sizes_and_strides(from.sizes(), from.strides(),
                                                  from.storage_offset());
}

at::Tensor like(const at::Tensor& model, c10::Storage storage, c10::DispatchKey key) {
  c10::DispatchKeySet keys(key);
  if (model._is_zerotensor()) keys = keys.add(c10::DispatchKey::ZeroTensor);
  at::Tensor made =
      at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, model.dtype());
  copy_geometry(made, model);
  made._set_conj(model.is_conj());
  made._set_neg(model.is_neg());
  return made;
}

/// Of a tensor with gaps only the two ends are given, since the gaps may be another's.
void add_accesses(std::vector<HostAccess>& accesses, const at::Tensor& tensor, bool is_written) {
  if (tensor.numel() == 0 || tensor._is_zerotensor()) return;
  const auto* first = static_cast<const std::byte*>(tensor.const_data_ptr());
  const std::size_t element = tensor.itemsize();
  const std::size_t span =
      at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), element);
  if (tensor.is_non_overlapping_and_dense()) {
    accesses.push_back({first, span, is_written});
  } else {
    accesses.push_back({first, element, is_written});
    accesses.push_back({first + span - element, element, is_written});
  }
}

}  // namespace

c10::Storage Twins::host_storage(const c10::Storage& device) {
  for (const Storages& known : storages_) {
    if (known.device.is_alias_of(device)) return known.host;
  }
  // NOLINTNEXTLINE(*-const-cast): asking for mutable data would copy a lazily cloned storage.
  c10::DataPtr data(const_cast<void*>(device.data()), c10::DeviceType::CPU);
  if (contents_ != Contents::kShared) {
    data = c10::GetCPUAllocator()->allocate(device.nbytes());
    std::fill_n(static_cast<char*>(data.get()), device.nbytes(), 0);
  }
  c10::Storage host(c10::Storage::use_byte_size_t(), device.nbytes(), std::move(data),
                    c10::GetCPUAllocator(), device.resizable());
  storages_.push_back({device, host});
  return host;
}

c10::DataPtr Twins::upload(const c10::Storage& host) const {
  if (host.data() == nullptr) return {nullptr, cuda_device()};
  c10::DataPtr data = device_allocator().allocate(host.nbytes());
  if (contents_ != Contents::kShared) return data;
  before_host_work(op_, host.nbytes());
  const std::array accesses = {HostAccess{data.get(), host.nbytes(), true}};
  require(static_cast<hipError_t>(emulator::begin_host_work(current_stream(), op_, accesses)));
  if (data.get() != nullptr) std::memcpy(data.get(), host.data(), host.nbytes());
  return data;
}

c10::Storage Twins::device_storage(const c10::Storage& host) {
  for (const Storages& known : storages_) {
    if (known.host.is_alias_of(host)) return known.device;
  }
  c10::Storage device(c10::Storage::use_byte_size_t(), host.nbytes(), upload(host),
                      &device_allocator(), /*resizable=*/true);
  storages_.push_back({device, host});
  return device;
}

at::Tensor Twins::on_host(const at::Tensor& tensor, bool is_written) {
  if (!tensor.defined()) return tensor;
  for (Tensors& known : tensors_) {
    if (!known.device.is_same(tensor)) continue;
    known.is_written |= is_written;
    return known.host;
  }
  if (is_written && tensor.is_cuda()) static_cast<void>(tensor.storage().mutable_data());
  const at::Tensor host = tensor.is_cuda()
                              ? like(tensor, host_storage(tensor.storage()), c10::DispatchKey::CPU)
                              : tensor;
  if (contents_ == Contents::kOnes && tensor.is_cuda()) host.fill_(1);
  tensors_.push_back({tensor, host, is_written});
  return host;
}

std::vector<HostAccess> Twins::accesses() const {
  std::vector<HostAccess> accesses;
  for (const Tensors& each : tensors_) {
    if (each.device.is_cuda()) add_accesses(accesses, each.host, each.is_written);
  }
  return accesses;
}

void Twins::take_turn() const {
  std::size_t most_bytes = 0;
  for (const Tensors& each : tensors_) {
    if (!each.device.is_cuda()) continue;
    most_bytes = std::max({most_bytes, each.host.nbytes(), each.host.storage().nbytes()});
  }
  before_host_work(op_, most_bytes);
  require(static_cast<hipError_t>(emulator::begin_host_work(current_stream(), op_, accesses())));
}

void Twins::carry_back() {
  for (const Storages& each : storages_) {
    const bool is_same = contents_ == Contents::kShared
                             ? each.host.data() == each.device.data()
                             : each.host.nbytes() == each.device.nbytes();
    if (is_same) continue;
    each.device.set_data_ptr_noswap(upload(each.host));
    each.device.set_nbytes(each.host.nbytes());
  }
  for (const auto& [device, host, is_written] : tensors_) {
    if (!is_written || !device.is_cuda()) continue;
    const c10::Storage storage = device_storage(host.storage());
    if (!storage.is_alias_of(device.storage()))
      device.unsafeGetTensorImpl()->set_storage_keep_dtype(storage);
    if (device.sizes() != host.sizes() || device.strides() != host.strides() ||
        device.storage_offset() != host.storage_offset()) {
      copy_geometry(device, host);
    }
  }
}

at::Tensor Twins::on_device(const at::Tensor& result) {
  if (!result.defined() || !result.is_cpu()) return result;
  for (const Tensors& known : tensors_) {
    if (known.host.is_same(result)) return known.device;
  }
  if (result.layout() != at::kStrided || result.is_quantized() || result.is_nested()) {
    const std::string reason = std::string(op_) + " gives a tensor that is not strided";
    wavecheck_torch_refuse((reason + ", and the emulated device has no others").c_str());
  }
  return like(result, device_storage(result.storage()), c10::DispatchKey::CUDA);
}

}  // namespace wavecheck::pytorch
