#include "harness/search/sweep.hpp"

#include <algorithm>

namespace wavecheck {
namespace {

/// The generator itself draws many extents below this.
constexpr double kFewRungsBelow = 1024;

/// From one number to the next that 2 divides as often.
std::int64_t period_of(std::int64_t number) {
  return 2 * (number & -number);
}

/// Steps back from the upper rung by ever smaller powers of two. So it also finds a threshold that
/// only aligned extents have.
template <typename IsPast>
std::int64_t step_back(Step rungs, const IsPast& is_past) {
  std::int64_t first = rungs.above;
  for (std::int64_t step = (rungs.above - rungs.below) / 2; step > 0; step /= 2) {
    if (is_past(first - step)) first -= step;
  }
  return first;
}

}  // namespace

std::optional<Case> Sweep::case_at(std::int64_t number) const {
  return space_.edited(base_, [&](Case& subject) { set_(subject, number); });
}

const Footprint* Sweep::at(std::int64_t number) {
  const auto [known, is_new] = known_.try_emplace(number);
  std::optional<Footprint>& footprint = known->second;
  if (is_new) {
    if (const std::optional<Case> subject = case_at(number)) footprint = probe_(*subject, depth_);
  }
  return footprint ? &*footprint : nullptr;
}

bool Sweep::repeats(std::int64_t number) {
  const Footprint* first = at(number);
  const std::optional<Case> subject = case_at(number);
  return first != nullptr && subject && probe_(*subject, depth_).agrees_with(*first, Change::shape);
}

Integers Sweep::rungs(std::int64_t grain, double ratio, double phase) const {
  const auto rung_near = [&](double extent) {
    return grain * (static_cast<std::int64_t>(extent) / grain | 1);
  };
  Integers all{grain};
  double extent = static_cast<double>(2 * grain) * (1 + phase);
  while (all.back() < Space::kLongestExtent) {
    if (rung_near(extent) > all.back()) all.push_back(rung_near(extent));
    extent *= extent < kFewRungsBelow ? std::max(ratio, 2.0) : ratio;
  }
  // A dimension has a least extent as well as a greatest.
  const auto is_inside = [&](std::int64_t rung) { return case_at(rung).has_value(); };
  all.erase(all.begin(), std::ranges::find_if(all, is_inside));
  const auto end = std::ranges::partition_point(all, is_inside);
  if (end == all.begin() || end == all.end()) return {all.begin(), end};
  Step last{end[-1], *end};
  all.erase(end, all.end());
  while (last.above - last.below > 2 * grain) {
    const std::int64_t middle = last.below + (last.above - last.below) / (4 * grain) * (2 * grain);
    (is_inside(middle) ? last.below : last.above) = middle;
  }
  if (last.below > all.back()) all.push_back(last.below);
  return all;
}

Step Sweep::bisect(Step rungs, const std::function<bool(const Footprint&)>& is_past) {
  const std::int64_t period = period_of(rungs.below);
  while (rungs.above - rungs.below > period) {
    const std::int64_t middle = rungs.below + (rungs.above - rungs.below) / (2 * period) * period;
    const Footprint* footprint = at(middle);
    (footprint != nullptr && is_past(*footprint) ? rungs.above : rungs.below) = middle;
  }
  return rungs;
}

std::int64_t Sweep::first_past(Step rungs, Change change) {
  const auto agree = [&](std::int64_t a, std::int64_t b) {
    return at(a) != nullptr && at(b) != nullptr && at(a)->agrees_with(*at(b), change);
  };
  return step_back(rungs, [&](std::int64_t number) {
    if (at(number) == nullptr || agree(number, rungs.below)) return false;
    if (agree(number, rungs.above)) return true;
    // It is aligned otherwise than the rungs, so it is compared with its like below them.
    std::int64_t like = number;
    while (like > rungs.below) like -= period_of(number);
    return like > 0 && at(like) != nullptr && !agree(number, like);
  });
}

std::int64_t Sweep::first_past(Step rungs, const std::function<bool(const Footprint&)>& is_past) {
  return step_back(
      rungs, [&](std::int64_t number) { return at(number) != nullptr && is_past(*at(number)); });
}

}  // namespace wavecheck
