// Where the target's dispatch changes, and the kernels that no case launched.
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {

Html thresholds_part(const Report& report) {
  constexpr std::size_t kMostThresholds = 100;
  constexpr std::size_t kMostKernels = 200;
  const Dispatch& dispatch = report.dispatch;
  Html html;
  if (dispatch.searches > 0) html += tag("p", "The search: " + dispatch.headline() + ".");
  Table plain = dispatch.table();
  const std::size_t shown = std::min(plain.rows.size(), kMostThresholds);
  Html rows;
  for (std::size_t i = 0; i < shown; ++i) {
    const ListedThreshold& threshold = dispatch.thresholds[i];
    Html cells;
    for (const std::string& text : plain.rows[i])
      cells += styled("td", "prose", clipped(text, kLongestLine));
    rows += tag("tr", cells + cell(folded("replay", command(threshold.replay_below) +
                                                        command(threshold.replay_above))));
  }
  if (shown > 0) {
    plain.heading.emplace_back("both sides");
    html += table(plain.heading, rows) + left_to_json(plain.rows.size() - shown, "threshold") +
            remark("A dtype in brackets has the threshold, but no budget was left to check it.");
  }
  if (dispatch.unlaunched_kernels.empty()) return html;
  Table kernels{"", {"kernel"}};
  for (const std::string& name : dispatch.unlaunched_kernels) kernels.rows.push_back({name});
  return html + folded("Kernels: " + dispatch.unlaunched_headline(), table(kernels, kMostKernels));
}

}  // namespace wavecheck::html
