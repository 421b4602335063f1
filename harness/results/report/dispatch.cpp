#include "harness/results/report/dispatch.hpp"

#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {

std::string Dispatch::headline() const {
  if (searches == 0) return {};
  std::string text =
      fmt::format("{} found in {}, and {} added", counted(thresholds.size(), "dispatch threshold"),
                  counted(probes, "trial call"), counted(cases, "case"));
  if (unbisected > 0)
    text += fmt::format("; {} not located exactly", counted(unbisected, "minor change"));
  return text;
}

std::string Dispatch::unlaunched_headline() const {
  if (unlaunched_kernels.empty()) return {};
  return fmt::format("no case launched {} of the {} loaded", unlaunched_kernels.size(),
                     counted(loaded_kernels, "kernel"));
}

Table Dispatch::table() const {
  Table all{"", {"operator", "along", "between", "dtypes", "before", "after"}};
  for (const ListedThreshold& threshold : thresholds) {
    std::vector<std::string> dtypes = threshold.dtypes;
    for (std::string& dtype : dtypes) {
      if (!contains(threshold.checked_dtypes, dtype)) dtype = fmt::format("({})", dtype);
    }
    const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
    all.rows.push_back({threshold.op, threshold.along,
                        fmt::format("{} and {}", threshold.below, threshold.above),
                        joined(dtypes, " "), or_dash(threshold.before), or_dash(threshold.after)});
  }
  return all;
}

}  // namespace wavecheck
