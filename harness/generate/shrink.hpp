// One shrinker for every signature: the simpler cases that lie one step from a given one.
#pragma once

#include <string>
#include <vector>

#include "harness/case/signature.hpp"

namespace wavecheck {

struct Move {
  Case result;
  /// What the move makes true, such as "grad is dense", where that would explain a failure that it
  /// cures. Moves that only make the case smaller have none.
  std::string condition = {};
  /// The condition speaks of this case's own numbers, so it cannot be tried on another case.
  bool is_particular = false;
};

/// The moves from a settled case, boldest first. Every result is inside the contract, and no chain
/// of moves goes on for ever.
std::vector<Move> shrink_moves(const Signature& signature, const Case& subject);

}  // namespace wavecheck
