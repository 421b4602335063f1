// How a matrix instruction passes on unset values, and takes in those of inactive lanes.
#pragma once

#include "harness/emulator/checkers/unset/origins.hpp"
#include "harness/emulator/checkers/unset/registers.hpp"

namespace wavecheck::emulator {

/// Sets the shadows of a kMatrix's results. D[i][j] is unset if C[i][j] is, or if any of row i of A
/// or column j of B is unset or lies in an inactive lane.
void propagate_product(const Wave& wave, const Op& op, UnsetRegisters shadows, Origins& origins);

}  // namespace wavecheck::emulator
