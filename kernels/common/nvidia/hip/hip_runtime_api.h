// On NVIDIA one header serves host and device code.
#pragma once

#include "hip_runtime.h"
