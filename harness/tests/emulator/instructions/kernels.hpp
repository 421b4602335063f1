// Kernels for single instructions. Those of an instruction that the target lacks give 0.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdint>
#include <map>
#include <string>

namespace wavecheck::emulator::tests {

/// The bits of a value of any type, in its low bytes.
using Word = std::uint64_t;

/// Each lane of `active` evaluates one expression on its three words of `in`, and those of `kept`
/// store the result.
using Probe = void (*)(const Word* in, Word* out, Word active, Word kept);

/// By name. The kernel files fill it as the program starts.
std::map<std::string, Probe>& probes();

}  // namespace wavecheck::emulator::tests
