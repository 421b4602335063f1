#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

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

Html waiver_row(const WaiverUse& use) {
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
  std::vector<WaiverUse> uses = waivers_by_urgency(report);
  uses.resize(std::min(uses.size(), kMostWaivers));
  Html rows;
  for (const WaiverUse& use : uses) rows += waiver_row(use);
  return remark(
             "An expired waiver covers nothing. One that is not needed can be removed. Of an idle "
             "one, this run cannot tell.") +
         table({"state", "cases", "covers", "expires", "reason"}, rows) +
         left_to_json(report.waivers.size() - uses.size(), "waiver");
}

}  // namespace wavecheck::html
