#include "harness/pytorch/fallback.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/emulator/capture.hpp"
#include "harness/pytorch/api.hpp"
#include "harness/pytorch/device.hpp"
#include "harness/pytorch/twins.hpp"

namespace wavecheck::pytorch {
namespace {

/// Replaces each tensor in a value. A list is copied first, since it is the caller's.
template <typename Change>
void change_tensors(c10::IValue& value, const Change& change) {
  if (value.isTensor()) {
    value = change(value.toTensor());
  } else if (value.isTensorList() || value.isOptionalTensorList()) {
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) {
      if (list.get(i).isTensor()) list.set(i, change(list.get(i).toTensor()));
    }
    value = list;
  }
}

/// Whether a GPU's kernel takes this argument from the CPU too.
bool may_be_on_host(const c10::FunctionSchema& schema, const c10::Argument& argument,
                    const at::Tensor& tensor, bool is_written) {
  const std::string_view op = schema.name();
  if (tensor.dim() == 0 && !is_written) return true;
  const std::string_view name = argument.name();
  return (name == "indices" && op.find("index") != std::string_view::npos) ||
         name.ends_with("_lengths") || (name == "targets" && op.find("ctc") != op.npos);
}

/// Whether the host must wait for the stream, to learn a value or a shape.
bool makes_host_wait(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::data_dependent_output) ||
         (op.hasTag(at::Tag::dynamic_output_shape) && op.schema().name() != "aten::index");
}

bool is_copy(const c10::OperatorHandle& op) {
  return op.schema().name() == "aten::copy_";
}

/// The same, where the answer must be exact: a GPU's kernel counts what a mask selects, unless it
/// only fills those elements, and it does not count what it is told.
bool waits_on_a_gpu(const c10::OperatorHandle& op, const torch::jit::Stack& arguments) {
  const std::string_view name = op.schema().name();
  if (name == "aten::repeat_interleave") return arguments.back().isNone();
  if (name != "aten::index" && name != "aten::_index_put_impl_") return makes_host_wait(op);
  int indices = 0;
  bool has_mask = false;
  for (const c10::IValue& index : arguments[1].toListRef()) {
    if (!index.isTensor() || !index.toTensor().defined()) continue;
    ++indices;
    const at::Tensor& tensor = index.toTensor();
    has_mask |= tensor.is_cuda() && (tensor.dtype() == at::kBool || tensor.dtype() == at::kByte);
  }
  if (name == "aten::index") return has_mask;
  const at::Tensor& values = arguments[2].toTensor();
  const bool fills =
      indices == 1 && values.is_cpu() && values.numel() == 1 && !arguments[3].toBool();
  return has_mask && !fills;
}

/// For a random operator that takes no generator: while this lives, the CPU's stands for ours.
class LentGenerator {
 public:
  explicit LentGenerator(int ordinal) {
    cpu_.set_state(draw_from(default_generator(ordinal)).get_state());
  }
  LentGenerator(const LentGenerator&) = delete;
  LentGenerator& operator=(const LentGenerator&) = delete;
  ~LentGenerator() { cpu_.set_state(saved_); }

 private:
  at::Generator cpu_ = at::detail::getDefaultCPUGenerator();
  at::Tensor saved_ = cpu_.get_state();
};

bool is_generator(const c10::Argument& argument) {
  return argument.name() == "generator";
}

/// Makes the arguments on the stack the CPU kernel's.
void move_to_host(const c10::OperatorHandle& op, torch::jit::Stack& stack, Twins& twins) {
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<c10::Argument>& arguments = schema.arguments();
  const std::size_t first = stack.size() - arguments.size();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& argument = arguments[i];
    c10::IValue& value = stack[first + i];
    if (value.isDevice() && value.toDevice().is_cuda()) {
      value = c10::Device(c10::DeviceType::CPU);
    } else if (is_generator(argument)) {
      const bool is_given = value.isGenerator() && value.toGenerator().defined();
      value = draw_from(is_given ? value.toGenerator() : default_generator());
    }
    const bool is_written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
    change_tensors(value, [&](const at::Tensor& tensor) {
      TORCH_CHECK(!tensor.defined() || tensor.device() == cuda_device() || is_copy(op) ||
                      (!tensor.is_cuda() && may_be_on_host(schema, argument, tensor, is_written)),
                  "Expected all tensors to be on the same device, but found at least two devices, ",
                  cuda_device(), " and ", tensor.device(),
                  "! (when checking argument for argument ", argument.name(), " in method ",
                  schema.name(), ")");
      return twins.on_host(tensor, is_written);
    });
  }
}

c10::impl::ExcludeDispatchKeyGuard below_autograd() {
  return {c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset};
}

void run_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack& stack, int ordinal) {
  try {
    const auto below = below_autograd();
    std::optional<LentGenerator> lent;
    if (op.hasTag(at::Tag::nondeterministic_seeded) &&
        std::ranges::none_of(op.schema().arguments(), is_generator)) {
      lent.emplace(ordinal);
    }
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  } catch (const c10::Error& error) {
    // A GPU's kernels take more dtypes than the CPU's.
    if (error.msg().find("not implemented for '") == std::string::npos) throw;
    wavecheck_torch_refuse(
        (error.msg() + " on the CPU, to which the emulated device falls back").c_str());
  }
}

/// Makes the results on the stack the device's.
void move_to_device(const c10::OperatorHandle& op, torch::jit::Stack& stack, Twins& twins) {
  twins.carry_back();
  for (std::size_t i = stack.size() - op.schema().returns().size(); i < stack.size(); ++i)
    change_tensors(stack[i], [&](const at::Tensor& result) { return twins.on_device(result); });
}

/// The operator's results, with their sizes and strides and with nothing in them. The arguments
/// have no values yet, so the kernel runs on zeros, which serve as indices, or else on ones, which
/// serve as divisors.
torch::jit::Stack rehearse(const c10::OperatorHandle& op, const torch::jit::Stack& arguments) {
  if (is_copy(op)) return {arguments.front()};
  std::string objection;
  for (const auto contents : {Twins::Contents::kZeros, Twins::Contents::kOnes}) {
    Twins twins(op.schema().name().c_str(), contents);
    torch::jit::Stack stack = arguments;
    move_to_host(op, stack, twins);
    try {
      run_cpu_kernel(op, stack, emulator::current_ordinal());
    } catch (const c10::Error& error) {
      objection = error.msg();
      continue;
    }
    move_to_device(op, stack, twins);
    return stack;
  }
  wavecheck_torch_refuse(("the emulated device cannot capture " + op.schema().name() +
                          ", which on zeros and on ones says: " + objection)
                             .c_str());
}

std::vector<at::Tensor> tensors_in(torch::jit::Stack stack) {
  std::vector<at::Tensor> tensors;
  for (c10::IValue& value : stack)
    change_tensors(value, [&](const at::Tensor& tensor) { return tensors.emplace_back(tensor); });
  return tensors;
}

void capture_on_host(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  torch::jit::Stack arguments = torch::jit::pop(stack, op.schema().arguments().size());
  if (waits_on_a_gpu(op, arguments)) require(hipStreamSynchronize(current_stream()));
  const torch::jit::Stack results = rehearse(op, arguments);
  stack.insert(stack.end(), results.begin(), results.end());

  const auto below = below_autograd();
  // A launch takes what is on the host by value. Only a copy reads it later.
  for (c10::IValue& value : arguments) {
    change_tensors(value, [&](const at::Tensor& tensor) {
      return tensor.defined() && tensor.is_cpu() && !is_copy(op) &&
                     !tensor.unsafeGetTensorImpl()->is_wrapped_number()
                 ? tensor.clone()
                 : tensor;
    });
  }
  Twins twins(op.schema().name().c_str());
  move_to_host(op, arguments, twins);
  std::vector<at::Tensor> places = tensors_in(results);
  for (at::Tensor& place : places) {
    // An alias, since the kernel may give its argument another storage.
    if (place.defined()) place = twins.on_host(place, /*is_written=*/true).alias();
  }
  const auto run = [op, arguments, places, ordinal = emulator::current_ordinal()] {
    torch::jit::Stack made = arguments;
    run_cpu_kernel(op, made, ordinal);
    const auto plainly = below_autograd();
    const std::vector<at::Tensor> values = tensors_in(made);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].defined() && places[i].const_data_ptr() != values.at(i).const_data_ptr())
        places[i].copy_(values[i]);
    }
  };
  require(static_cast<hipError_t>(
      emulator::capture_host_work(current_stream(), op.schema().name(), twins.accesses(), run)));
}

}  // namespace

int ordinal_for(c10::ArrayRef<c10::IValue> arguments) {
  for (const c10::IValue& value : arguments) {
    if (value.isDevice() && value.toDevice().is_cuda())
      return checked_ordinal(value.toDevice().index());
    const bool is_list = value.isTensorList() || value.isOptionalTensorList();
    for (const c10::IValue& each : is_list ? value.toListRef() : c10::ArrayRef(value)) {
      if (each.isTensor() && each.toTensor().is_cuda())
        return checked_ordinal(each.toTensor().device().index());
    }
  }
  return emulator::current_ordinal();
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const int ordinal = ordinal_for(torch::jit::last(*stack, op.schema().arguments().size()));
  const emulator::OnDevice on(ordinal);
  if (emulator::is_capturing(current_stream())) {
    capture_on_host(op, *stack);
    return;
  }
  Twins twins(op.schema().name().c_str());
  move_to_host(op, *stack, twins);
  twins.take_turn();
  if (makes_host_wait(op)) require(hipStreamSynchronize(current_stream()));
  run_cpu_kernel(op, *stack, ordinal);
  move_to_device(op, *stack, twins);
}

}  // namespace wavecheck::pytorch
