#include <algorithm>
#include <span>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

constexpr std::size_t kMostWarnings = 300;

Html warning_row(const WarningCause& warning) {
  const Html where = listed(warning.ops) + tag("div", tag("small", listed(warning.devices)));
  const Html what = clipped(warning.message, 2 * kLongestLine) +
                    (warning.replay.empty() ? Html() : command(warning.replay));
  return tag("tr", cell(styled("span", "badge warn", clipped(warning.kind, kLongestLine))) +
                       number_cell(number(warning.cases)) + styled("td", "prose", where) +
                       styled("td", "prose why", what));
}

}  // namespace

Html warnings_part(const Report& report) {
  if (report.warnings.empty()) return {};
  const std::size_t shown = std::min(report.warnings.size(), kMostWarnings);
  Html rows;
  for (const WarningCause& warning : std::span(report.warnings).first(shown))
    rows += warning_row(warning);
  return remark(
             "This code is wrong on paper, and harmless on the device that ran it. It fails a run "
             "only under --fail-on-warnings.") +
         table({"kind", "cases", "seen in", "first case"}, rows) +
         left_to_json(report.warnings.size() - shown, "warning");
}

}  // namespace wavecheck::html
