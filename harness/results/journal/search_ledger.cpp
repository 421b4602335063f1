#include "harness/results/journal/search_ledger.hpp"

#include <algorithm>

#include "harness/base/names.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kMostPlacesOfAChange = 8;

}  // namespace

void SearchLedger::add(const Plan& plan, const Searched& line) {
  if (!done_.insert(line.number).second) return;
  const std::size_t lane = line.lane(plan);
  const SearchResult& result = line.result;
  ++sums_.searches;
  sums_.probes += result.probes;
  sums_.cases += result.tokens.size();
  sums_.unbisected += result.unbisected;
  if (!result.gap.empty()) {
    const std::pair gap{line.number, result.gap};
    auto& first = gaps_.try_emplace(lane, gap).first->second;
    first = std::min(first, gap);
  }
  for (const Threshold& found : result.thresholds) {
    auto& places =
        sightings_[{lane, found.along, found.change, found.before, found.after, found.dtype}];
    const Sighting sighting{line.number, found};
    Sighting& known = places.try_emplace(found.below, sighting).first->second;
    const auto rank = [](const Sighting& s) {
      return std::pair(!s.threshold.is_checked, s.number);
    };
    if (rank(sighting) < rank(known)) known = sighting;
    if (places.size() > kMostPlacesOfAChange) places.erase(places.begin());
  }
}

void SearchLedger::add(const Kernels& line) {
  loaded_.insert(line.news.loaded.begin(), line.news.loaded.end());
  launched_.insert(line.news.launched.begin(), line.news.launched.end());
}

Kernels SearchLedger::unknown_part(Kernels line) const {
  std::erase_if(line.news.loaded, [&](const std::string& name) { return loaded_.contains(name); });
  std::erase_if(line.news.launched,
                [&](const std::string& name) { return launched_.contains(name); });
  return line;
}

void SearchLedger::tell(const Plan& plan, Report& report) const {
  Dispatch& dispatch = report.dispatch = sums_;
  dispatch.loaded_kernels = loaded_.size();
  std::ranges::set_difference(loaded_, launched_, std::back_inserter(dispatch.unlaunched_kernels));
  for (const auto& [lane, gap] : gaps_)
    report.results.at(lane).unchecked.push_back({"thresholds", gap.second});

  // Those that differ only in their dtype and their device are listed as one.
  using Place = std::tuple<std::int64_t, std::string, std::string, std::int64_t, Change>;
  std::map<Place, ListedThreshold> listed;
  for (const auto& [kind, places] : sightings_) {
    const std::size_t lane = std::get<0>(kind);
    const std::string& op = plan.lanes[lane].op;
    for (const auto& [below, sighting] : places) {
      const Threshold& found = sighting.threshold;
      const auto command = [&](const std::string& token) {
        return origin_command(report, {.token = token}, plan.setup_of(lane));
      };
      const auto [entry, is_new] =
          listed.try_emplace({-below, op, found.along, found.above, found.change});
      ListedThreshold& row = entry->second;
      if (is_new) {
        row = {op,
               found.along,
               below,
               found.above,
               found.change,
               found.before,
               found.after,
               command(found.below_token),
               command(found.above_token)};
      }
      add_once(row.dtypes, found.dtype);
      add_once(row.devices, plan.lanes[lane].device);
      if (found.is_checked) add_once(row.checked_dtypes, found.dtype);
    }
  }
  for (auto& [place, row] : listed) dispatch.thresholds.push_back(std::move(row));
}

}  // namespace wavecheck
