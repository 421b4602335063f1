// What a back end's library, <build>/modules/<backend>/device.so, exports.
#pragma once

#include "harness/devices/device.hpp"

/// Opens the emulated `target` or the GPU `index`, and hands it to the caller. Throws Unavailable.
extern "C" __attribute__((visibility("default"))) wavecheck::Device* wavecheck_open_device(
    const char* target, int index);
