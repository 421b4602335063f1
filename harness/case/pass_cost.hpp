// What one pass of a timed case cost.
#pragma once

#include <string>
#include <vector>

#include "harness/base/fields.hpp"
#include "harness/case/case.hpp"

namespace wavecheck {

/// A case that costs this many times as much as one of equal work, or more, is on a cliff.
inline constexpr double kCliff = 4;

struct NeighbourCost {
  std::string change;  ///< How the neighbour differs, in a few words.
  double seconds = 0;
  /// Its cost over the case's own, less what its work and its layout excuse. Below 1 if cheaper.
  double ratio = 1;

  bool operator==(const NeighbourCost&) const = default;
  WAVECHECK_FIELDS(change, seconds, ratio)
};

struct PassCost {
  Pass pass = Pass::forward;
  std::string shape = {};  ///< Of the main tensor, with its dtype: "bf16 [4096,4,32,128]".
  bool modelled = false;   ///< From the emulator's counts, and not from a clock.
  /// Seconds: the least of each round of calls. A model needs only one round. In a run, it is
  /// empty if other workers were using the device meanwhile.
  std::vector<double> rounds = {};
  std::vector<NeighbourCost> neighbours = {};
  /// On the host, whose speed drifts: the seconds that each of some fixed tasks took between the
  /// rounds.
  std::vector<double> yardsticks = {};

  bool operator==(const PassCost&) const = default;
  WAVECHECK_FIELDS(pass, shape, modelled, rounds, neighbours, yardsticks)
};

}  // namespace wavecheck
