#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace wavecheck::pytorch {

/// Runs an operator's CPU kernel on the device's memory, as a piece of the current stream's work.
void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack);

}  // namespace wavecheck::pytorch
