#include "harness/search/bisector.hpp"

#include <algorithm>
#include <bit>

#include "harness/case/token.hpp"

namespace wavecheck {
namespace {

/// The generator draws both sides of each power of two, and many of the small extents.
bool is_rare(std::int64_t below) {
  constexpr std::int64_t kSmallExtent = 8;
  constexpr std::int64_t kLongestDrawn = 1 << 16;
  const auto is_power = [](std::uint64_t extent) { return std::has_single_bit(extent); };
  return below > kLongestDrawn ||
         (below > kSmallExtent && !is_power(below) && !is_power(below + 1));
}

/// Names a line of the lead's new blocks that the footprint reaches. Empty if it reaches none.
std::string new_code(const Lead& lead, const Footprint& footprint) {
  std::set<std::string> lines;
  bool reaches = false;
  for (const auto& [block, line] : lead.new_blocks) {
    if (!footprint.blocks.contains(block)) continue;
    reaches = true;
    if (!line.empty()) lines.insert(line);
  }
  if (!reaches) return {};
  return lines.empty() ? "new code" : "new code at " + *lines.begin();
}

/// What each side has that the other lacks.
std::pair<std::string, std::string> difference(const Lead& lead, Sweep& sweep, Step step) {
  const Footprint& below = *sweep.at(step.below);
  const Footprint& above = *sweep.at(step.above);
  if (lead.change == Change::code) return {"", new_code(lead, above)};
  return {below.beyond(above, lead.change), above.beyond(below, lead.change)};
}

/// Nothing if the two launch the same, or if one is outside the space.
std::optional<Change> change_at(Sweep& sweep, Step step) {
  const Footprint* below = sweep.at(step.below);
  const Footprint* above = sweep.at(step.above);
  for (const Change change : {Change::kernels, Change::shape}) {
    if (below != nullptr && above != nullptr && !below->agrees_with(*above, change)) return change;
  }
  return std::nullopt;
}

/// Of a number that was probed.
Case probed_case(const Sweep& sweep, std::int64_t number) {
  return sweep.case_at(number).value();  // NOLINT(bugprone-unchecked-optional-access)
}

void add_side(Crossing& crossing, Sweep& sweep, std::int64_t number) {
  if (sweep.at(number)->ending != Footprint::Ending::declined)
    crossing.sides.push_back(probed_case(sweep, number));
}

}  // namespace

bool Bisector::is_explained(const Lead& lead, bool anywhere) const {
  Sweep& sweep = *lead.sweep;
  const auto words = difference(lead, sweep, lead.rungs);
  const std::string dtype = space_.dtype_name(sweep.base());
  return std::ranges::any_of(crossings_, [&](const Crossing& known) {
    const Threshold& threshold = known.threshold;
    if (threshold.change != lead.change || threshold.dtype != dtype ||
        threshold.before != words.first || threshold.after != words.second)
      return false;
    // A threshold on the size shows along every extent.
    return anywhere || (known.base == lead.base &&
                        known.size >= space_.size(probed_case(sweep, lead.rungs.below)) &&
                        known.size <= space_.size(probed_case(sweep, lead.rungs.above)));
  });
}

/// The largest extents come first, since no other case is likely to meet them. And each change gets
/// a turn before any gets a second.
std::size_t Bisector::follow(const std::vector<Lead>& all, Change change, int count) {
  std::deque<Lead> leads;
  std::ranges::copy_if(all, std::back_inserter(leads),
                       [&](const Lead& lead) { return lead.change == change; });
  std::ranges::stable_sort(leads, std::greater(), [](const Lead& l) { return l.rungs.above; });
  for (const bool is_first_turn : {true, false}) {
    std::deque<Lead> later;
    while (!leads.empty()) {
      Lead lead = std::move(leads.front());
      leads.pop_front();
      if (count == 0 || (is_first_turn && is_explained(lead, /*anywhere=*/true))) {
        later.push_back(std::move(lead));
      } else if (!is_explained(lead, /*anywhere=*/false)) {
        --count;
        if (std::optional<Lead> rest = bisect(lead)) leads.push_front(std::move(*rest));
      }
    }
    leads = std::move(later);
  }
  return std::ranges::count_if(
      leads, [&](const Lead& lead) { return !is_explained(lead, /*anywhere=*/false); });
}

std::optional<Lead> Bisector::bisect(const Lead& lead) {
  Sweep& own = *lead.sweep;
  if (lead.change == Change::code) {
    const auto has_new_code = [&](const Footprint& f) { return !new_code(lead, f).empty(); };
    const Step step = own.bisect(lead.rungs, has_new_code);
    if (own.at(step.below) != nullptr)
      add_code_crossings(lead, step, own.first_past(step, has_new_code));
    return std::nullopt;
  }
  const Footprint& below = *own.at(lead.rungs.below);
  const Footprint& above = *own.at(lead.rungs.above);
  // Kernels are followed from one change to the next. Of a shape that grows with the extent, only
  // the last change is wanted.
  const Step step = own.bisect(lead.rungs, [&](const Footprint& footprint) {
    return lead.change == Change::kernels ? !footprint.agrees_with(below, lead.change)
                                          : footprint.agrees_with(above, lead.change);
  });
  // A target may launch more on its first call at a size, to fill a table.
  if (!own.repeats(step.below) || !own.repeats(step.above)) return std::nullopt;
  for (Sweep& sweep : *lead.family) {
    if (change_at(sweep, step) == lead.change)
      add_crossing(lead, sweep, step, sweep.first_past(step, lead.change));
  }
  if (own.at(step.above)->agrees_with(above, lead.change)) return std::nullopt;
  Lead rest = lead;
  rest.rungs.below = step.above;
  return rest;
}

/// Another dtype has other instances of the kernels, and so blocks of its own.
void Bisector::add_code_crossings(const Lead& lead, Step step, std::int64_t first) {
  for (Sweep& sweep : *lead.family) {
    const Footprint* like = sweep.at(step.below);
    const Footprint* below = sweep.at(first - 1);
    const Footprint* above = sweep.at(first);
    if (like == nullptr || below == nullptr || above == nullptr) continue;
    Lead own = lead;
    if (&sweep != lead.sweep) {
      own.new_blocks = above->blocks;
      std::erase_if(own.new_blocks, [&](const auto& block) {
        return below->blocks.contains(block.first) || like->blocks.contains(block.first);
      });
    }
    if (!new_code(own, *above).empty()) add_crossing(own, sweep, {step.below, first}, first);
  }
}

void Bisector::add_crossing(const Lead& lead, Sweep& sweep, Step like, std::int64_t first) {
  const Step step{sweep.at(first - 1) != nullptr ? first - 1 : like.below, first};
  Crossing crossing = crossing_at(lead, sweep, step, like);
  crossing.is_rare = is_rare(step.below);
  // The extents next to it may take a path of their own, for their alignment.
  if (change_at(sweep, {like.below, step.below})) add_side(crossing, sweep, like.below);
  if (change_at(sweep, {step.above, like.above})) add_side(crossing, sweep, like.above);
  if (&sweep == lead.sweep && lead.rungs.above > like.above &&
      sweep.at(lead.rungs.above)->ending != Footprint::Ending::declined)
    crossing.beyond = sweep.case_at(lead.rungs.above);
  const auto is_it = [&](const Crossing& known) { return known.threshold == crossing.threshold; };
  if (std::ranges::none_of(crossings_, is_it)) crossings_.push_back(std::move(crossing));
}

Crossing Bisector::crossing_at(const Lead& lead, Sweep& sweep, Step step, Step like) const {
  const Case above = probed_case(sweep, step.above);
  const auto [before, after] = difference(lead, sweep, like);
  Crossing crossing{
      .threshold = {sweep.name(), step.below, step.above, space_.dtype_name(above), lead.change,
                    before, after, encode_token({probed_case(sweep, step.below)}),
                    encode_token({above})},
      .base = lead.base,
      .size = space_.size(above)};
  add_side(crossing, sweep, step.below);
  add_side(crossing, sweep, step.above);
  return crossing;
}

void Bisector::step_through(Family& family, std::int64_t most) {
  for (Sweep& sweep : family) {
    for (std::vector<Step> open{{1, most}}; !open.empty();) {
      const Step step = open.back();
      open.pop_back();
      if (step.below >= step.above || change_at(sweep, step) != Change::kernels) continue;
      if (step.above == 2 * step.below) {
        crossings_.push_back(
            crossing_at({&family, &sweep, 0, step, Change::kernels}, sweep, step, step));
        continue;
      }
      const int doublings = std::countr_zero<std::uint64_t>(step.above / step.below);
      const std::int64_t middle = step.below << (doublings / 2);
      open.insert(open.end(), {{middle, step.above}, {step.below, middle}});
    }
  }
}

}  // namespace wavecheck
