// Completes a worker's account of what it has loaded. The hashes are made here, since a worker
// that had loaded the system's libcrypto could not load its interpreter's newer one.
#pragma once

#include "harness/case/build.hpp"

namespace wavecheck {

/// Adds wavecheck's own version and each file's SHA-256, and drops the files that cannot be read.
Build identified(Build build);

}  // namespace wavecheck
