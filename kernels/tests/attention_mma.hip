// The matrix kernels as they are on NVIDIA, for an emulated wave of 32.
#include "kernels/tests/ptx_stand_ins.hpp"
// The stand-ins come first.
#include "kernels/attention/matrix/launch.hip"  // NOLINT(bugprone-suspicious-include)

static_assert(wavecheck::kernels::tile::kHasUnits && wavecheck::kernels::tile::kWaveLanes == 32);
