#include "harness/worker/python/host_watch.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/library.h>

#include <algorithm>

#include "harness/base/errors.hpp"
#include "harness/check/placement.hpp"

namespace wavecheck::python {
namespace {

/// The one key that PyTorch leaves to outsiders, and that sees every call.
constexpr c10::DispatchKey kKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

thread_local HostWatch* current = nullptr;

bool is_huge(const c10::IValue& value) {
  if (value.isList()) return std::ranges::any_of(value.toListRef(), is_huge);
  if (!value.isTensor() || !value.toTensor().has_storage()) return false;
  return std::max(value.toTensor().storage().nbytes(), value.toTensor().nbytes()) > kOnDemandBytes;
}

/// A composite operator touches nothing itself, and the calls that it makes come here too.
bool touches_elements(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const bool is_view = !schema.is_mutable() && schema.hasAnyAliasInfo();
  return !is_view && schema.name().find("empty") == std::string::npos &&
         schema.name() != "aten::_unsafe_view" &&
         !op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
}

void before_call(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                 torch::jit::Stack* stack) {
  if (current != nullptr && op.schema().name().starts_with("aten::")) {
    const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
    if (current->sampled && touches_elements(op) && std::ranges::any_of(arguments, is_huge)) {
      current->refusal = "the target passes a sampled tensor to " + op.schema().name() +
                         ", which runs on the host";
      throw Unavailable(current->refusal);
    }
    // Even if it touches nothing: after `cpu()`, which here copies nothing, the target reads.
    current->device.drain();
  }
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey), stack);
}

}  // namespace

HostWatch::HostWatch(Device& device, bool sampled) : device(device), sampled(sampled) {
  static const torch::Library library = [] {
    torch::Library made(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
    made.fallback(torch::CppFunction::makeFromBoxedFunction<&before_call>());
    return made;
  }();
  current = this;
  c10::impl::tls_set_dispatch_key_included(kKey, true);
}

HostWatch::~HostWatch() {
  c10::impl::tls_set_dispatch_key_included(kKey, false);
  current = nullptr;
}

}  // namespace wavecheck::python
