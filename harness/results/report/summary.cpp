#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <ranges>
#include "harness/base/text.hpp"
#include "harness/results/report/listings.hpp"
#include "harness/results/report/markup.hpp"
#include "harness/results/report/table.hpp"
#include "harness/results/report/text.hpp"

namespace wavecheck {
namespace {

/// About a screen for each section.
constexpr Room kSection{.rows = 15, .cell_bytes = 200, .rest = ", which report.html has"};
constexpr std::size_t kMostDetailed = 5;
constexpr std::size_t kLongestMessage = 1000;

std::string cell(const std::string& text) {
  return markdown_text(clipped(text, kSection.cell_bytes));
}

std::string section(std::string title, Row heading, std::vector<Row> rows) {
  return rows.empty() ? ""
                      : "\n" + in_markdown({std::move(title), std::move(heading), std::move(rows)},
                                           kSection);
}

std::string opening(const Report& report) {
  const Status status = report.status();
  std::string verdict = status == Status::passed ? "passed" : "incomplete";
  if (status == Status::findings) verdict = counted(report.findings.size(), "finding");
  std::string text = fmt::format("## wavecheck on {}: {}\n\n", cell(report.target), verdict);
  if (const std::string failure = report.command_failure(); !failure.empty())
    text += fmt::format("**Failed:** {}\n\n", markdown_text(failure));
  if (const std::string shortfall = report.shortfall(); !shortfall.empty()) {
    text +=
        fmt::format("**Incomplete:** {}\n\n", markdown_text(clipped(shortfall, kLongestMessage)));
  }
  const Counts counts = report.summary();
  text += fmt::format(
      "{} in {:.1f} s: {} passed, {} failed ({} waived), {} skipped, {} inconclusive.\n",
      counted(counts.total(), "case"), report.seconds, counts.passed, counts.failed,
      report.waived_cases(), counts.skipped, counts.inconclusive);
  if (report.workers_killed > 0)
    text += counted(report.workers_killed, "worker") + " killed from outside, and replaced.\n";
  return text;
}

std::string findings_section(const Report& report) {
  std::vector<Row> rows;
  rows.reserve(report.findings.size());
  for (const Finding& finding : report.findings) {
    const SavedCase& saved = finding.saved;
    rows.push_back({saved.subject.op, saved.setup.device, saved.property,
                    saved.kind + (finding.flaky ? " (flaky)" : ""), std::to_string(finding.cases),
                    joined(finding.passes_when, "; ")});
  }
  std::string text =
      section("Findings", {"Operator", "Device", "Property", "Kind", "Cases", "Passes when"}, rows);
  const std::vector<Twins> groups = twins_of(report);
  for (const Twins& twins : groups | std::views::take(kMostDetailed)) {
    Finding shown = *twins.front();
    shown.message = clipped(shown.message, kLongestMessage);
    std::string lines = finding_text(report, shown, {});
    lines.pop_back();  // The blank line that parts findings on a terminal.
    text += "\n" + markdown_block(lines);
  }
  return text;
}

std::string warnings_section(const Report& report) {
  std::vector<Row> rows;
  rows.reserve(report.warnings.size());
  for (const WarningCause& warning : report.warnings) {
    rows.push_back({warning.kind, warning.site, joined(warning.ops, ", "),
                    joined(warning.devices, ", "), std::to_string(warning.cases)});
  }
  std::string text = section("Warnings", {"Kind", "Where", "Operators", "Devices", "Cases"}, rows);
  for (const WarningCause& warning : report.warnings | std::views::take(kMostDetailed)) {
    std::string lines = warning_text(warning);
    lines.pop_back();
    text += "\n" + markdown_block(lines);
  }
  return text;
}

std::string unchecked_section(const Report& report) {
  std::vector<Row> rows;
  for (const auto& [gap, where] : unchecked_groups(report))
    rows.push_back({gap.what, where, gap.why, gap.is_required ? "yes" : "no"});
  return section("Not checked", {"What", "Where", "Why", "Required"}, rows);
}

std::string waivers_section(const Report& report) {
  using State = WaiverUse::State;
  std::vector<Row> rows;
  for (const WaiverUse& use : waivers_by_urgency(report)) {
    if (use.state == State::idle) break;
    std::string words = use.state == State::used ? "used" : "no longer needed";
    if (use.state == State::expired) words = "expired on " + use.waiver.expires;
    rows.push_back(
        {use.waiver.source, words, std::to_string(use.cases), use.waiver.reason, use.waiver.link});
  }
  return section("Waivers", {"Waiver", "State", "Cases", "Reason", "Link"}, rows);
}

std::string operators_section(const Report& report) {
  std::multimap<int, const Result*> by_urgency;
  for (const Result& result : report.results) {
    const Counts& counts = result.counts;
    int urgency = counts.failed > 0 ? 2 : 3;
    if (counts.passed + counts.failed == 0) urgency = 1;
    if (counts.failed > result.waived_cases()) urgency = 0;
    by_urgency.emplace(urgency, &result);
  }
  std::vector<Row> rows;
  for (const auto& [urgency, result] : by_urgency) {
    const Counts& counts = result->counts;
    Row& row = rows.emplace_back(Row{result->op, result->device});
    for (const std::uint64_t count : {counts.passed, counts.failed, result->waived_cases(),
                                      counts.skipped, counts.inconclusive}) {
      row.push_back(std::to_string(count));
    }
  }
  return section("Operators",
                 {"Operator", "Device", "Passed", "Failed", "Waived", "Skipped", "Inconclusive"},
                 rows);
}

std::string skips_section(const Report& report) {
  std::vector<Reason> reasons = reasons_of(report, &Result::skip_reasons);
  for (const Reason& reason : reasons_of(report, &Result::left_out))
    reasons.push_back({"in part, " + reason.text, reason.cases});
  std::ranges::stable_sort(reasons, std::greater(), &Reason::cases);
  std::vector<Row> rows;
  rows.reserve(reasons.size());
  for (const Reason& reason : reasons) rows.push_back({std::to_string(reason.cases), reason.text});
  return section("Skipped", {"Cases", "Reason"}, rows);
}

std::string thresholds_section(const Report& report) {
  const Dispatch& dispatch = report.dispatch;
  std::string text =
      section("Thresholds", {"Operator", "Along", "Between", "Dtypes", "Before", "After"},
              dispatch.table().rows);
  if (dispatch.searches > 0) text += fmt::format("\nThe search: {}.\n", dispatch.headline());
  if (!dispatch.unlaunched_kernels.empty() && !report.block_coverage) {
    text += fmt::format("\nKernels: {}: {}\n", dispatch.unlaunched_headline(),
                        cell(joined(dispatch.unlaunched_kernels, "; ")));
  }
  return text;
}

std::string coverage_section(const Report& report) {
  if (!report.block_coverage) return {};
  const BlockCoverage& coverage = *report.block_coverage;
  std::vector<Row> rows;
  for (const CoveredFile* file : coverage.files_by_gap())
    rows.push_back({file->path, file->counts().text(), lines_text(file->unreached_lines())});
  std::string text =
      section("Kernel blocks", {"File", "Reached", "Lines of unreached blocks"}, rows);
  text += fmt::format("\nBlock coverage: {}.\n", markdown_text(coverage.headline()));
  if (const std::vector<std::string> names = coverage.unlaunched_kernels(); !names.empty()) {
    text += fmt::format("{} never launched: {}\n", counted(names.size(), "kernel"),
                        cell(joined(names, "; ")));
  }
  return text;
}

std::string run_section(const Report& report) {
  std::vector<Row> rows;
  if (!report.invocations.empty()) rows.push_back({"command", report.invocations.front().command});
  if (report.seed) {
    rows.push_back({"seed", std::to_string(*report.seed)});
    rows.push_back({"tier", name_of(report.tier)});
  }
  if (report.release_list > 0)
    rows.push_back({"release list", std::to_string(report.release_list)});
  if (report.shard.count > 1)
    rows.push_back({"shard", fmt::format("{}/{}", report.shard.index, report.shard.count)});
  for (const DeviceRecord& device : report.devices)
    rows.push_back({device.name, device.product + ", " + device.runtime});
  if (!report.build.backend.empty()) rows.push_back({"back end", report.build.backend});
  for (const Component& part : report.build.components)
    rows.push_back(
        {part.name, part.version + (part.commit.empty() ? "" : " (" + part.commit + ")")});
  return section("What ran", {"Part", "Value"}, rows);
}

}  // namespace

std::string summary_markdown(const Report& report) {
  return opening(report) + findings_section(report) + warnings_section(report) +
         unchecked_section(report) + waivers_section(report) + operators_section(report) +
         skips_section(report) + thresholds_section(report) + coverage_section(report) +
         run_section(report);
}

}  // namespace wavecheck
