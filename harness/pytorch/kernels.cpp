// Chooses each ATen operator's kernel for the device. They are registered by name, so that they
// replace a GPU build's own, and so that another library's CPU-only operator is refused as on a
// GPU.
#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/SDPBackend.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include <map>
#include <string>
#include <string_view>

#include "harness/emulator/capture.hpp"
#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"
#include "harness/pytorch/fallback.hpp"

namespace wavecheck::pytorch {
namespace {

using c10::DispatchKey;
using c10::OperatorHandle;
using emulator::OnDevice;
using torch::jit::Stack;

c10::ArrayRef<c10::IValue> arguments_of(const OperatorHandle& op, const Stack* stack) {
  return torch::jit::last(*stack, op.schema().arguments().size());
}

void give(const OperatorHandle& op, Stack* stack, c10::IValue result) {
  torch::jit::drop(*stack, op.schema().arguments().size());
  stack->push_back(std::move(result));
}

/// Its options are a dtype, a layout, a device and whether to pin.
c10::ScalarType checked_dtype(c10::ArrayRef<c10::IValue> options) {
  TORCH_CHECK(options[3].isNone() || !options[3].toBool(), "Only dense CPU tensors can be pinned");
  return c10::dtype_or_default(options[0].toOptional<c10::ScalarType>());
}

void empty(const OperatorHandle& op, Stack* stack) {
  const auto given = arguments_of(op, stack);
  const OnDevice on(ordinal_for(given));
  give(op, stack,
       at::Tensor(at::detail::empty_generic(
           given[0].toDimVector(), &device_allocator(), c10::DispatchKeySet(DispatchKey::CUDA),
           checked_dtype(given.slice(1)), given.back().toOptional<c10::MemoryFormat>())));
}

void empty_strided(const OperatorHandle& op, Stack* stack) {
  const auto given = arguments_of(op, stack);
  const OnDevice on(ordinal_for(given));
  give(op, stack,
       at::Tensor(at::detail::empty_strided_generic(
           given[0].toDimVector(), given[1].toDimVector(), &device_allocator(),
           c10::DispatchKeySet(DispatchKey::CUDA), checked_dtype(given.slice(2)))));
}

bool is_plain_block(const at::Tensor& tensor) {
  return tensor.is_cuda() && tensor.is_non_overlapping_and_dense() && !tensor.is_conj() &&
         !tensor.is_neg() && !tensor._is_zerotensor();
}

// A plain copy or fill is the runtime's, as on a GPU. So what is unset stays unset, and a sampled
// tensor need not be touched.

void queue_copy(const OperatorHandle& op, Stack* stack) {
  const auto given = arguments_of(op, stack);
  const at::Tensor to = given[0].toTensor();
  const at::Tensor from = given[1].toTensor();
  if (is_plain_block(to) && is_plain_block(from) && to.dtype() == from.dtype() &&
      to.sizes() == from.sizes() && to.strides() == from.strides()) {
    at::assert_no_partial_overlap(to, from);
    require(static_cast<hipError_t>(emulator::submit_named_copy(
        current_stream(), op.schema().name(), to.data_ptr(), from.const_data_ptr(), to.nbytes())));
    give(op, stack, to);
    return;
  }
  const bool waits = to.is_cuda() != from.is_cuda() && !given[2].toBool();
  run_on_host(op, stack);
  if (waits) require(hipStreamSynchronize(current_stream()));
}

/// Between two devices, it is ordered with the current streams of both.
void copy(const OperatorHandle& op, Stack* stack) {
  const auto given = arguments_of(op, stack);
  const int to = ordinal_for(given);
  const int from = given[1].toTensor().is_cuda() ? ordinal_for(given.slice(1)) : to;
  const OnDevice on(to);
  if (to != from) wait_for_device(to, from);
  queue_copy(op, stack);
  if (to != from) wait_for_device(from, to);
}

void zero(const OperatorHandle& op, Stack* stack) {
  const at::Tensor& self = stack->back().toTensor();
  if (is_plain_block(self)) {
    const OnDevice on(ordinal_for(stack->back()));
    require(hipMemsetAsync(self.data_ptr(), 0, self.nbytes(), current_stream()));
  } else {
    run_on_host(op, stack);
  }
}

// Only a GPU's softmax takes halves and gives floats, and the composite operators rely on it.

void softmax(const OperatorHandle& op, Stack* stack) {
  if (stack->back().toBool()) {
    c10::IValue& input = torch::jit::peek(*stack, 0, 3);
    input = input.toTensor().to(at::kFloat);
    stack->back() = false;
  }
  run_on_host(op, stack);
}

void softmax_backward(const OperatorHandle& op, Stack* stack) {
  const c10::ScalarType wanted = stack->back().toScalarType();
  stack->back() = arguments_of(op, stack)[0].toTensor().scalar_type();
  run_on_host(op, stack);
  stack->back() = stack->back().toTensor().to(wanted);
}

void set_nothing(const OperatorHandle& /*op*/, Stack* stack) {
  const OnDevice on(ordinal_for(stack->back()));
  c10::TensorImpl& self = *stack->back().toTensor().unsafeGetTensorImpl();
  self.set_storage_keep_dtype({c10::Storage::use_byte_size_t(), 0, &device_allocator(), true});
  self.set_sizes_and_strides(c10::IntArrayRef{0}, c10::IntArrayRef{1}, 0);
}

/// Freeing waits for every stream anyway.
void record_stream(const OperatorHandle& op, Stack* stack) {
  torch::jit::drop(*stack, op.schema().arguments().size());
}

/// The CPU's kernel touches no element, and serves every device.
void as_on_any_device(const OperatorHandle& op, Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CPU), stack);
}

/// The same, but it copies a storage that has to grow.
void after_the_stream(const OperatorHandle& op, Stack* stack) {
  const auto given = arguments_of(op, stack);
  const OnDevice on(ordinal_for(given));
  if (!emulator::is_capturing(current_stream())) {
    require(static_cast<hipError_t>(
        emulator::begin_host_work(current_stream(), op.schema().name(), {})));
    as_on_any_device(op, stack);
    return;
  }
  const c10::Storage storage =
      given[1].isStorage() ? given[1].toStorage() : given[0].toTensor().storage();
  const void* before = storage.data();
  as_on_any_device(op, stack);
  if (before != nullptr && storage.data() != before)
    wavecheck_torch_refuse("the emulated device cannot capture the growth of a tensor's storage");
}

template <DispatchKey Key>
void composite(const OperatorHandle& op, Stack* stack) {
  op.callBoxedForDispatchKey(Key, *stack);
}

void refuse(const OperatorHandle& op, Stack* /*stack*/) {
  wavecheck_torch_refuse(
      (op.schema().name() + " has no CPU kernel for the emulated device to fall back to").c_str());
}

void give_default_generator(const OperatorHandle& op, Stack* stack) {
  give(op, stack, default_generator(checked_ordinal(static_cast<int>(stack->back().toInt()))));
}

template <c10::BoxedKernel::BoxedKernelFunction* Kernel>
torch::CppFunction boxed() {
  return torch::CppFunction::makeFromBoxedFunction<Kernel>();
}

using MakeKernel = torch::CppFunction (*)();

/// Null where the dispatcher already does the right thing.
MakeKernel kernel_for(const OperatorHandle& op) {
  static const std::map<std::string_view, MakeKernel> kByName = {
      {"aten::empty.memory_format", boxed<empty>},
      {"aten::empty_strided", boxed<empty_strided>},
      {"aten::copy_", boxed<copy>},
      {"aten::zero_", boxed<zero>},
      {"aten::set_", boxed<set_nothing>},
      {"aten::set_.source_Storage", boxed<as_on_any_device>},
      {"aten::set_.source_Storage_storage_offset", boxed<after_the_stream>},
      {"aten::set_.source_Tensor", boxed<as_on_any_device>},
      {"aten::is_set_to", boxed<as_on_any_device>},
      {"aten::resize_", boxed<after_the_stream>},
      {"aten::record_stream", boxed<record_stream>},
      {"aten::_softmax", boxed<softmax>},
      {"aten::_log_softmax", boxed<softmax>},
      {"aten::_softmax_backward_data", boxed<softmax_backward>},
      {"aten::_log_softmax_backward_data", boxed<softmax_backward>},
      // These are composite, but choose among a GPU's libraries.
      {"aten::convolution", boxed<run_on_host>},
      {"aten::_convolution", boxed<run_on_host>},
      {"aten::convolution_backward", boxed<run_on_host>},
  };
  const auto named = kByName.find(c10::toString(op.operator_name()));
  if (named != kByName.end()) return named->second;
  const c10::FunctionSchema& schema = op.schema();
  if (op.hasKernelForDispatchKey(DispatchKey::CPU)) {
    const bool is_view = !schema.is_mutable() && schema.hasAnyAliasInfo();
    return is_view ? boxed<as_on_any_device> : boxed<run_on_host>;
  }
  if (op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd)) {
    return op.hasKernelForDispatchKey(DispatchKey::CUDA)
               ? boxed<composite<DispatchKey::CompositeExplicitAutograd>>
               : nullptr;
  }
  if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd)) {
    return op.hasKernelForDispatchKey(DispatchKey::CUDA)
               ? boxed<composite<DispatchKey::CompositeImplicitAutograd>>
               : nullptr;
  }
  const bool is_composite =
      op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
  return is_composite && !op.hasKernelForDispatchKey(DispatchKey::CUDA) ? nullptr : boxed<refuse>;
}

/// Replacing a kernel draws a warning.
struct Deaf final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace

void register_kernels() {
  Deaf deaf;
  const c10::WarningUtils::WarningHandlerGuard quietly(&deaf);
  // NOLINTBEGIN(*-owning-memory): they stay registered to the end.
  const auto library = [](torch::Library::Kind kind, const char* name,
                          std::optional<DispatchKey> key) {
    return new torch::Library(kind, name, key, __FILE__, __LINE__);
  };
  // NOLINTEND(*-owning-memory)
  static auto* const kernels = library(torch::Library::IMPL, "aten", DispatchKey::CUDA);
  static auto* const gradients = library(torch::Library::IMPL, "aten", DispatchKey::AutogradCUDA);
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.name.starts_with("aten::") ? dispatcher.findSchema(name) : std::nullopt;
    const MakeKernel make = op ? kernel_for(*op) : nullptr;
    if (make == nullptr) continue;
    kernels->impl(c10::toString(name).c_str(), make());
    // The GPU build's formula for its gradient would call another kernel that only GPUs have.
    if (make == boxed<composite<DispatchKey::CompositeImplicitAutograd>>)
      gradients->impl(c10::toString(name).c_str(), make());
  }
  // A GPU build would ask its own runtime which of its attention kernels can run.
  at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(
      [](const at::Tensor&, const at::Tensor&, const at::Tensor&, const std::optional<at::Tensor>&,
         double, bool, std::optional<double>,
         bool) { return static_cast<std::int64_t>(at::SDPBackend::math); });

  static auto* const own = library(torch::Library::DEF, "wavecheck_device", std::nullopt);
  own->def("default_generator(int index) -> Generator", boxed<give_default_generator>());
}

}  // namespace wavecheck::pytorch
