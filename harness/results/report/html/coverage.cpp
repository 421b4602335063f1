// What the generators covered. Every trait is listed, so that one which no case had shows as a gap.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/base/names.hpp"
#include "harness/case/traits.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

/// `share` is of the whole width. A share that is not 0 always shows.
Html bar(double share) {
  const double percent = share > 0 ? std::clamp(100 * share, 2.0, 100.0) : 0;
  return styled(
      "td", "bar",
      tag("svg", {{"aria-hidden", "true"}},
          tag("rect", {{"width", fmt::format("{:.0f}%", percent)}, {"height", "100%"}}, {})));
}

struct Reach {
  std::string name;
  std::uint64_t cases = 0;
  std::size_t operators = 0;
  std::vector<std::string> missed = {};  ///< The operators that had no such case.
};

Reach reach_of(const Report& report, const Trait& trait) {
  Reach reach{std::string(trait.name)};
  std::map<std::string, std::uint64_t> by_operator;
  for (const Result& result : report.results)
    by_operator[result.op] += result.covered(std::string(trait.group), reach.name);
  for (const auto& [op, cases] : by_operator) {
    reach.cases += cases;
    if (cases == 0) reach.missed.push_back(op);
  }
  reach.operators = by_operator.size();
  return reach;
}

Html group_table(const Report& report, std::string_view group) {
  std::vector<Reach> reaches;
  for (const Trait& trait : all_traits()) {
    if (trait.group == group) reaches.push_back(reach_of(report, trait));
  }
  const std::uint64_t most = std::ranges::max(reaches, {}, &Reach::cases).cases;
  Html rows;
  for (const Reach& reach : reaches) {
    if (reach.cases == 0) {
      rows += styled("tr", "gap", cell(reach.name) + number_cell("none") + bar(0) + cell({}));
      continue;
    }
    const Html share = fmt::format("{}/{}", reach.operators - reach.missed.size(), reach.operators);
    rows += tag(
        "tr", cell(reach.name) + number_cell(number(reach.cases)) +
                  bar(static_cast<double>(reach.cases) / static_cast<double>(most)) +
                  number_cell(reach.missed.empty() ? share
                                                   : folded(share, "not " + listed(reach.missed))));
  }
  return table({std::string(group), "cases", "", "operators"}, rows, "traits");
}

Html bounds_table(const Report& report) {
  std::map<std::string, std::pair<double, std::string>> worst;
  for (const Result& result : report.results) {
    for (const auto& [dtype, share] : result.bound_used) {
      if (share > 0) worst[dtype] = std::max(worst[dtype], {share, result.op});
    }
  }
  Html rows;
  for (const auto& [dtype, use] : worst) {
    rows += tag("tr", cell(dtype) + number_cell(fmt::format("{:.0f}%", 100 * use.first)) +
                          bar(use.first) + number_cell(use.second));
  }
  return rows.empty() ? rows : table({"error bound", "used", "", "most by"}, rows, "traits");
}

}  // namespace

Html coverage_part(const Report& report) {
  if (report.results.empty()) return {};
  std::vector<std::string_view> groups;
  for (const Trait& trait : all_traits()) {
    add_once(groups, trait.group);
  }
  Html tables;
  for (const std::string_view group : groups) tables += group_table(report, group);
  return remark(
             "How many of the checked cases had each trait, and in how many operators. This run "
             "says nothing of a trait marked none.") +
         styled("div", "columns", tables + bounds_table(report));
}

}  // namespace wavecheck::html
