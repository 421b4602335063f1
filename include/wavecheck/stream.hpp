// The stream of the call that wavecheck is making, for a library of libtorch operators.
#pragma once

#include <hip/hip_runtime_api.h>

extern "C" {
/// harness/python/wavecheck/libraries.py points it at the worker's own variable.
__attribute__((visibility("default"), used)) inline hipStream_t* wavecheck_current_stream = nullptr;
}

namespace wavecheck::library {

/// What to launch on. Its device is the current one. Outside wavecheck it is the null stream.
inline hipStream_t stream() {
  return wavecheck_current_stream == nullptr ? nullptr : *wavecheck_current_stream;
}

}  // namespace wavecheck::library
