// Sends each ATen operator either to PyTorch's own GPU kernel or to the emulated device's fallback,
// as kernels.py says. A worker makes all its calls from one thread.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/DispatchStub.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/frontend/function_schema_parser.h>

#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "harness/emulator/emulator.hpp"
#include "harness/pytorch/api.hpp"

namespace {

/// Either may call wavecheck_source_decline instead of answering.
using Choose = std::size_t (*)(const char* op, bool is_nested);
using Find = std::size_t (*)(const char* symbol);

struct Router {
  Choose choose = nullptr;
  Find find = nullptr;
  std::string refusal;
  int depth = 0;  ///< Of PyTorch's own kernels.
  std::map<std::string, c10::RegistrationHandleRAII> routes;
};

/// Never destroyed, since the dispatcher may go first.
Router& router() {
  static Router& shared = *new Router;
  return shared;
}

std::size_t unless_declined(std::size_t answer) {
  if (router().refusal.empty()) return answer;
  wavecheck_torch_refuse(std::exchange(router().refusal, {}).c_str());
}

/// Replacing a kernel draws a warning.
struct Deaf final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

void route(const c10::OperatorHandle& op, torch::jit::Stack* stack);

void add_route(const c10::OperatorName& name) {
  Deaf deaf;
  const c10::WarningUtils::WarningHandlerGuard quietly(&deaf);
  router().routes.emplace(
      c10::toString(name),
      c10::Dispatcher::singleton().registerImpl(name, c10::DispatchKey::CUDA,
                                                c10::KernelFunction::makeFromBoxedFunction<route>(),
                                                std::nullopt, nullptr, "wavecheck's router"));
}

void run_own_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  ++router().depth;
  const auto leave = c10::make_scope_exit([] { --router().depth; });
  try {
    op.callBoxedForDispatchKey(c10::DispatchKey::HIP, *stack);
  } catch (const c10::Error& error) {
    if (error.msg().find("DispatchStub: missing kernel") == std::string::npos) throw;
    wavecheck_torch_refuse(
        ("none of ATen's GPU files registers the kernel of " + op.schema().name()).c_str());
  }
}

void route(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string name = c10::toString(op.operator_name());
  if (unless_declined(router().choose(name.c_str(), router().depth > 0)) != 0) {
    run_own_kernel(op, stack);
    return;
  }
  // The dispatcher gives no access to a kernel that was replaced, but it does put it back.
  router().routes.erase(name);
  const auto restore = c10::make_scope_exit([&] { add_route(op.operator_name()); });
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CUDA), stack);
}

}  // namespace

extern "C" {

void wavecheck_source_attach(Choose choose, Find find) {
  router().choose = choose;
  router().find = find;
}

void wavecheck_source_decline(const char* reason) {
  router().refusal = reason;
}

/// `op` is as in "aten::sum.dim_IntList".
void wavecheck_source_route(const char* op) {
  add_route(torch::jit::parseName(op));
}

/// For late_call.S.
std::size_t wavecheck_source_find(const char* symbol) {
  return unless_declined(router().find(symbol));
}

/// A DispatchStub has no other member.
void** wavecheck_source_slot(at::native::DispatchStubImpl* stub) {
  return &stub->cuda_dispatch_ptr;
}

std::size_t wavecheck_source_launches() {
  return wavecheck::emulator::launches().size();
}
}
