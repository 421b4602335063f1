// The operator-by-property matrix, and why cases were left out of it.
#include <fmt/format.h>

#include <array>
#include <map>
#include <set>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

/// In a longer matrix, the rows that need no look are folded away.
constexpr std::size_t kMostOpenRows = 40;
constexpr std::size_t kMostReasons = 20;

/// By operator, device and property.
using Anchors = std::map<std::array<std::string, 3>, std::string>;

Html outcome_cell(const Counts& counts, std::uint64_t waived, const std::string& anchor) {
  if (counts.total() == counts.skipped) return cell({});
  if (counts.total() == counts.passed) return styled("td", "pass", number(counts.passed));
  const std::uint64_t failed = counts.failed - waived;
  std::vector<std::string> parts;
  for (const auto& [count, word] : {std::pair{failed, "failed"},
                                    {waived, "waived"},
                                    {counts.passed, "passed"},
                                    {counts.inconclusive, "inconclusive"}}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", number(count), word));
  }
  const auto mixed = [&](const char* look, const Html& content) {
    return tag("td", {{"class", look}, {"title", listed(parts)}}, content);
  };
  if (failed > 0) {
    const Html text = "✗ " + number(failed);
    return mixed("fail", anchor.empty() ? text : page_link(anchor, text));
  }
  if (waived > 0) return mixed("waived", page_link("waivers", number(waived) + " waived"));
  const Html unsure = tag("small", number(counts.inconclusive) + "?");
  if (counts.passed == 0) return mixed("warn", unsure);
  return mixed("pass", number(counts.passed) + " " + unsure);
}

Html result_row(const Result& result, const std::set<std::string>& properties,
                const Anchors& anchors, bool names_device) {
  // On a narrow screen, the cell that failed may be out of view.
  const char* look = result.counts.failed > result.waived_cases() ? "fail" : "";
  Html cells = tag("th", {{"class", look}},
                   result.op + (names_device ? " " + tag("small", result.device) : Html())) +
               cell(number(result.counts.total())) +
               cell(result.counts.skipped > 0 ? number(result.counts.skipped) : "");
  for (const std::string& property : properties) {
    cells += outcome_cell(item_or_default(result.properties, property),
                          item_or_default(result.waived, property),
                          item_or_default(anchors, {result.op, result.device, property}));
  }
  return tag("tr", cells) + Html::verbatim("\n");
}

Html reasons(const Report& report, Tally Result::* tally, std::string_view what) {
  Table why{"", {"reason", "operators", "cases"}, {}, 2};
  std::uint64_t total = 0;
  for (const auto& [text, cases, ops] : reasons_of(report, tally)) {
    why.rows.push_back({text, listed({ops.begin(), ops.end()}), number(cases)});
    total += cases;
  }
  if (total == 0) return {};
  return folded(fmt::format("{} {}", counted(total, "case"), what), table(why, kMostReasons));
}

}  // namespace

Html matrix_part(const Report& report, const std::vector<std::string>& finding_ids) {
  if (report.results.empty()) return {};
  std::set<std::string> properties;
  std::set<std::string> devices;
  for (const Result& result : report.results) {
    devices.insert(result.device);
    for (const auto& [name, counts] : result.properties) properties.insert(name);
  }
  Anchors anchors;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const SavedCase& saved = report.findings[i].saved;
    anchors.try_emplace({saved.subject.op, saved.setup.device, saved.property}, finding_ids[i]);
  }
  Html open;
  Html quiet;
  std::size_t quiet_rows = 0;
  for (const Result& result : report.results) {
    const bool is_quiet = report.results.size() > kMostOpenRows && result.counts.failed == 0 &&
                          result.counts.passed > 0;
    (is_quiet ? quiet : open) += result_row(result, properties, anchors, devices.size() > 1);
    quiet_rows += is_quiet ? 1 : 0;
  }
  std::vector<std::string> headings{"operator", "cases", "skipped"};
  headings.insert(headings.end(), properties.begin(), properties.end());
  Html html = remark(
      "A cell counts the cases that passed, or after ✗ those that failed. Those marked ? were "
      "inconclusive. A blank one was never checked. A case stops at its first failure.");
  if (!open.empty()) html += table(headings, open, "matrix");
  if (!quiet.empty()) {
    html +=
        folded(counted(quiet_rows, "row") + " with no failure", table(headings, quiet, "matrix"));
  }
  return html + reasons(report, &Result::skip_reasons, "skipped") +
         reasons(report, &Result::left_out, "checked only in part");
}

}  // namespace wavecheck::html
