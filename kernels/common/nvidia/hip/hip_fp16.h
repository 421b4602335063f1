// CUDA spells the half type and its functions as HIP does.
#pragma once

#include <cuda_fp16.h>
