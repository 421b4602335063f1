#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace wavecheck::pytorch {

/// The device that an operator with these arguments runs on.
int ordinal_for(c10::ArrayRef<c10::IValue> arguments);

/// Runs an operator's CPU kernel on the device's memory, as a piece of the current stream's work.
/// If that stream is being captured, it runs in each launch of the graph instead.
void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack);

}  // namespace wavecheck::pytorch
