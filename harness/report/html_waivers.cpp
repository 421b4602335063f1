#include <fmt/format.h>

#include <algorithm>

#include "harness/report/html_parts.hpp"

namespace wavecheck::html {
namespace {

using State = WaiverUse::State;

constexpr std::size_t kMostWaivers = 300;

Html state_badge(State state) {
  switch (state) {
    case State::used: return styled("span", "badge waived", "used");
    case State::expired: return styled("span", "badge fail", "expired");
    case State::unneeded: return styled("span", "badge warn", "not needed");
    case State::idle: break;
  }
  return styled("span", "badge", "idle");
}

/// Those that someone should act on come first.
int rank_of(const WaiverUse* use) {
  if (use->state == State::expired) return 0;
  if (use->state == State::unneeded) return 1;
  return use->state == State::used ? 2 : 3;
}

Html scope(const Waiver& waiver) {
  Html html;
  const auto add = [&](const char* key, const std::string& value) {
    if (!value.empty()) html += tag("div", tag("small", key) + " " + value);
  };
  add("op", listed(waiver.ops));
  add("target", listed(waiver.targets));
  add("device", listed(waiver.devices));
  add("property", listed(waiver.properties));
  add("kind", listed(waiver.kinds));
  add("when", clipped(waiver.when, kLongestLine));
  return html;
}

Html row(const WaiverUse& use) {
  const Waiver& waiver = use.waiver;
  const Html why = clipped(waiver.reason, kLongestLine) + tag("div", web_link(waiver.link)) +
                   tag("small", clipped(waiver.source, kLongestLine)) +
                   (use.replay.empty() ? Html() : command(use.replay));
  return tag("tr", cell(state_badge(use.state)) + number_cell(number(use.cases)) +
                       styled("td", "prose", scope(waiver)) + cell(waiver.expires) +
                       styled("td", "prose why", why));
}

}  // namespace

Html waivers_part(const Report& report) {
  if (report.waivers.empty()) return {};
  std::vector<const WaiverUse*> uses;
  uses.reserve(report.waivers.size());
  for (const WaiverUse& use : report.waivers) uses.push_back(&use);
  std::ranges::stable_sort(uses, {}, rank_of);
  Html rest;
  if (uses.size() > kMostWaivers) {
    rest = remark(counted(uses.size() - kMostWaivers, "more waiver") + " can be read in " +
                  file_link("report.json") + ".");
    uses.resize(kMostWaivers);
  }
  Html rows;
  for (const WaiverUse* use : uses) rows += row(*use);
  return remark(
             "An expired waiver covers nothing. One that is not needed can be removed. Of an idle "
             "one, this run cannot tell.") +
         table({"state", "cases", "covers", "expires", "reason"}, rows) + rest;
}

}  // namespace wavecheck::html
