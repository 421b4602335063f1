// What a timed case cost in two runs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/case/pass_cost.hpp"

namespace wavecheck {

struct TimedPass {
  enum class Call : std::uint8_t {
    slower,  ///< The whole spread lies past the threshold.
    noisy,   ///< The threshold lies within the spread.
    faster,
    level,
  };
  Call call = Call::level;
  Pass pass = Pass::forward;
  std::string shape = {};
  bool modelled = false;
  double before = 0;  ///< The median of the rounds, in seconds.
  double after = 0;
  double low = 1;   ///< The least new round over the greatest old one.
  double high = 1;  ///< The greatest new round over the least old one.

  std::string op = {};
  std::string device = {};
  std::string name = {};  ///< The case's seed or file.

  [[nodiscard]] double ratio() const { return after / before; }
};

/// One for each pass that both measured, and in the same way: a model says nothing of a clock. The
/// case is left for the caller to name.
std::vector<TimedPass> compare_costs(const std::vector<PassCost>& before,
                                     const std::vector<PassCost>& after, double threshold);

/// A few rounds may agree by luck on a noisy machine. So each side of a spread is widened to the
/// median of its device's passes, or to the widest if that median is wide, and the pass is called
/// again.
void pool_spreads(std::vector<TimedPass>& passes, double threshold);

/// For a case that has a cliff in that pass of one run, and none in the `other`: whether the
/// neighbour's ratio moved so little that the clock may be all that changed.
bool is_borderline_cliff(const std::vector<PassCost>& with_cliff, Pass pass,
                         const std::vector<PassCost>& other);

}  // namespace wavecheck
