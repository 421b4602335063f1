#include "harness/results/compare/timings.hpp"

#include <algorithm>
#include <map>

namespace wavecheck {
namespace {

/// A neighbour's ratio is of two timings, so between runs it has the noise of four.
constexpr double kCliffMargin = 1.25;
/// Where the usual spread ends this many times above its start, other work shares the device. Whole
/// runs then drift apart by more than most of their own rounds show.
constexpr double kDisturbedSpread = 1.25;

const PassCost* cost_of(const std::vector<PassCost>& costs, Pass pass) {
  const auto found = std::ranges::find(costs, pass, &PassCost::pass);
  return found == costs.end() ? nullptr : &*found;
}

bool is_measured(const PassCost& cost) {
  return !cost.rounds.empty() && std::ranges::min(cost.rounds) > 0;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// How far from 1, in either direction.
double steepness(double ratio) {
  return std::max(ratio, 1 / ratio);
}

/// How many times as slow the machine may have become, at least and at most. The range includes 1.
std::pair<double, double> drift_between(const PassCost& before, const PassCost& after) {
  std::vector<double> drifts = {1};
  for (std::size_t i = 0; i < std::min(before.yardsticks.size(), after.yardsticks.size()); ++i) {
    if (before.yardsticks[i] > 0 && after.yardsticks[i] > 0)
      drifts.push_back(after.yardsticks[i] / before.yardsticks[i]);
  }
  return {std::ranges::min(drifts), std::ranges::max(drifts)};
}

TimedPass::Call call_for(double low, double high, double threshold) {
  if (low > 1 + threshold) return TimedPass::Call::slower;
  if (high > 1 + threshold) return TimedPass::Call::noisy;
  return high < 1 / (1 + threshold) ? TimedPass::Call::faster : TimedPass::Call::level;
}

}  // namespace

std::vector<TimedPass> compare_costs(const std::vector<PassCost>& before,
                                     const std::vector<PassCost>& after, double threshold) {
  std::vector<TimedPass> passes;
  for (const PassCost& now : after) {
    const PassCost* was = cost_of(before, now.pass);
    if (was == nullptr || was->modelled != now.modelled || was->shape != now.shape ||
        !is_measured(*was) || !is_measured(now))
      continue;
    const auto [least_drift, most_drift] = drift_between(*was, now);
    const double low = std::ranges::min(now.rounds) / std::ranges::max(was->rounds) / most_drift;
    const double high = std::ranges::max(now.rounds) / std::ranges::min(was->rounds) / least_drift;
    passes.push_back({call_for(low, high, threshold), now.pass, now.shape, now.modelled,
                      median(was->rounds), median(now.rounds), low, high});
  }
  return passes;
}

void pool_spreads(std::vector<TimedPass>& passes, double threshold) {
  std::map<std::string, std::vector<TimedPass*>> by_device;
  for (TimedPass& timed : passes) by_device[timed.device].push_back(&timed);
  for (const auto& [device, members] : by_device) {
    std::vector<double> lows;
    std::vector<double> highs;
    for (const TimedPass* timed : members) {
      lows.push_back(timed->low / timed->ratio());
      highs.push_back(timed->high / timed->ratio());
    }
    const bool is_disturbed = median(highs) / median(lows) > kDisturbedSpread;
    const double low = is_disturbed ? std::ranges::min(lows) : median(lows);
    const double high = is_disturbed ? std::ranges::max(highs) : median(highs);
    for (std::size_t i = 0; i < members.size(); ++i) {
      TimedPass& timed = *members[i];
      if (lows[i] > low) timed.low = timed.ratio() * low;
      if (highs[i] < high) timed.high = timed.ratio() * high;
      timed.call = call_for(timed.low, timed.high, threshold);
    }
  }
}

bool is_borderline_cliff(const std::vector<PassCost>& with_cliff, Pass pass,
                         const std::vector<PassCost>& other) {
  const PassCost* steep = cost_of(with_cliff, pass);
  const PassCost* flat = cost_of(other, pass);
  if (steep == nullptr || flat == nullptr || steep->modelled || flat->modelled ||
      steep->neighbours.empty())
    return false;
  const auto cliff = std::ranges::max_element(
      steep->neighbours, {}, [](const NeighbourCost& cost) { return steepness(cost.ratio); });
  // Two neighbours may be described in the same words. Both runs take them in one order.
  const auto place = static_cast<std::size_t>(cliff - steep->neighbours.begin());
  const bool is_in_place =
      place < flat->neighbours.size() && flat->neighbours[place].change == cliff->change;
  const auto same =
      is_in_place ? flat->neighbours.begin() + static_cast<std::ptrdiff_t>(place)
                  : std::ranges::find(flat->neighbours, cliff->change, &NeighbourCost::change);
  return same != flat->neighbours.end() && steepness(cliff->ratio / same->ratio) <= kCliffMargin;
}

}  // namespace wavecheck
