#include "harness/pytorch/fallback.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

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
  if (op == "aten::copy_" || (tensor.dim() == 0 && !is_written)) return true;
  const std::string_view name = argument.name();
  return (name == "indices" && op.find("index") != std::string_view::npos) ||
         name.ends_with("_lengths") || (name == "targets" && op.find("ctc") != op.npos);
}

/// Whether the host must wait for the stream, to learn a value or a shape.
bool makes_host_wait(const c10::OperatorHandle& op) {
  return op.hasTag(at::Tag::data_dependent_output) ||
         (op.hasTag(at::Tag::dynamic_output_shape) && op.schema().name() != "aten::index");
}

/// For a random operator that takes no generator: while this lives, the CPU's stands for ours.
class LentGenerator {
 public:
  LentGenerator() { cpu_.set_state(draw_from(default_generator()).get_state()); }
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

}  // namespace

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<c10::Argument>& arguments = schema.arguments();
  Twins twins(schema.name().c_str());
  const std::size_t first = stack->size() - arguments.size();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const c10::Argument& argument = arguments[i];
    c10::IValue& value = (*stack)[first + i];
    if (value.isDevice() && value.toDevice().is_cuda()) {
      require_the_device(value.toDevice());
      value = c10::Device(c10::DeviceType::CPU);
    } else if (is_generator(argument)) {
      const bool is_given = value.isGenerator() && value.toGenerator().defined();
      value = draw_from(is_given ? value.toGenerator() : default_generator());
    }
    const bool is_written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
    change_tensors(value, [&](const at::Tensor& tensor) {
      TORCH_CHECK(!tensor.defined() || tensor.is_cuda() ||
                      may_be_on_host(schema, argument, tensor, is_written),
                  "Expected all tensors to be on the same device, but found at least two devices, ",
                  the_device(), " and ", tensor.device(), "! (when checking argument for argument ",
                  argument.name(), " in method ", schema.name(), ")");
      return twins.on_host(tensor, is_written);
    });
  }

  twins.take_turn();
  if (makes_host_wait(op)) require(hipStreamSynchronize(current_stream()));
  try {
    const c10::impl::ExcludeDispatchKeyGuard below(
        c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset);
    std::optional<LentGenerator> lent;
    if (op.hasTag(at::Tag::nondeterministic_seeded) &&
        std::ranges::none_of(arguments, is_generator)) {
      lent.emplace();
    }
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  } catch (const c10::Error& error) {
    // A GPU's kernels take more dtypes than the CPU's.
    if (error.msg().find("not implemented for '") == std::string::npos) throw;
    wavecheck_torch_refuse(
        (error.msg() + " on the CPU, to which the emulated device falls back").c_str());
  }
  twins.carry_back();
  for (std::size_t i = first; i < stack->size(); ++i)
    change_tensors((*stack)[i], [&](const at::Tensor& result) { return twins.on_device(result); });
}

}  // namespace wavecheck::pytorch
