// Sees which of a target's calls the runtime refuses during a capture, and from where.
#pragma once

#include <optional>
#include <vector>

#include "harness/devices/gpu/redirect.hpp"
#include "harness/emulator/capture_breach.hpp"

namespace wavecheck::devices {

/// Replacements for the functions that a capture most often forbids.
std::vector<Redirection> capture_functions();

/// The first refusal since this was last asked.
std::optional<emulator::CaptureBreach> take_capture_breach();

}  // namespace wavecheck::devices
