// Plans and entries, made up with no worker.
#pragma once

#include "harness/results/journal/history.hpp"

namespace wavecheck {

inline Plan small_plan() {
  return {.setup = {"hip"},
          .lanes = {{"roll", "emu:gfx942"}, {"rope", "emu:gfx942"}},
          .known_properties = {"launch", "reference"},
          .seed = 7,
          .cases = 50,
          .day = "2026-01-15",
          .timeout = kDefaultTimeout.count()};
}

inline Entry passing(std::uint64_t place) {
  return {{place, 0, 1000 + place, place},
          {.outcome = Outcome::passed, .properties = {{"reference", Outcome::passed}}},
          trait_bit("dtype", "bf16")};
}

inline Entry failing(std::uint64_t place, const std::string& site) {
  Entry entry = passing(place);
  entry.verdict = {Outcome::failed, {{"reference", Outcome::failed}},
                   "reference",     Pass::forward,
                   "mismatch",      site,
                   "y[0] is off"};
  entry.subject = Case{"roll", {{"n", Integers{static_cast<std::int64_t>(place)}}}, {}, {}, {}};
  return entry;
}

inline Report report_of(const Plan& plan, const std::vector<Entry>& entries) {
  History history(plan);
  for (const Entry& entry : entries) history.add(entry);
  history.add(Ending{});
  return history.report();
}

}  // namespace wavecheck
