#pragma once

#include <span>
#include <string>

namespace wavecheck::devices {

/// Where a target's own host code stands among these return addresses: "plan.cpp:12", or with no
/// line tables its function or its library. Empty if Python reached the runtime through no such
/// code.
std::string call_site(std::span<void* const> frames);

}  // namespace wavecheck::devices
