// One shrinker for every signature: the simpler cases that lie one step from a given one.
#pragma once

#include <vector>

#include "harness/case/move.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// The moves from a settled case, boldest first. Every result is inside the contract, and no chain
/// of moves goes on for ever.
std::vector<Move> shrink_moves(const Signature& signature, const Case& subject);

}  // namespace wavecheck
