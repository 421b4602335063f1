#include "harness/report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/report/markup.hpp"
#include "harness/report/text.hpp"
#include "harness/report/unchecked.hpp"

namespace wavecheck {
namespace {

using Row = std::vector<std::string>;

/// About a screen for each section.
constexpr std::size_t kMostRows = 15;
constexpr std::size_t kMostDetailed = 5;
constexpr std::size_t kLongestCell = 200;
constexpr std::size_t kLongestMessage = 1000;

std::string cell(const std::string& text) {
  return markdown_text(clipped(text, kLongestCell));
}

/// `rows` are plain text, with the most pressing first.
std::string section(std::string_view title, const Row& heading, const std::vector<Row>& rows) {
  if (rows.empty()) return {};
  std::vector<Row> table{heading};
  for (std::size_t i = 0; i < std::min(rows.size(), kMostRows); ++i)
    std::ranges::transform(rows[i], std::back_inserter(table.emplace_back()), cell);
  std::string text = fmt::format("\n### {}\n\n{}", title, markdown_table(table));
  if (rows.size() > kMostRows)
    text += fmt::format("\nAnd {} more, which report.html has.\n", rows.size() - kMostRows);
  return text;
}

std::string opening(const Report& report) {
  const Status status = report.status();
  std::string verdict = status == Status::passed ? "passed" : "incomplete";
  if (status == Status::findings) verdict = counted(report.findings.size(), "finding");
  std::string text = fmt::format("## wavecheck on {}: {}\n\n", cell(report.target), verdict);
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
  std::vector<const Finding*> detailed;
  for (const Finding& finding : report.findings) {
    const SavedCase& saved = finding.saved;
    rows.push_back({saved.subject.op, saved.setup.device, saved.property,
                    saved.kind + (finding.flaky ? " (flaky)" : ""), std::to_string(finding.cases),
                    fmt::format("{}", fmt::join(finding.passes_when, "; "))});
    const auto is_same = [&](const Finding* other) { return is_twin(finding, *other); };
    if (detailed.size() < kMostDetailed && std::ranges::none_of(detailed, is_same))
      detailed.push_back(&finding);
  }
  std::string text =
      section("Findings", {"Operator", "Device", "Property", "Kind", "Cases", "Passes when"}, rows);
  for (const Finding* finding : detailed) {
    Finding shown = *finding;
    shown.message = clipped(shown.message, kLongestMessage);
    std::string lines = finding_text(report, shown, {});
    lines.pop_back();  // The blank line that parts findings on a terminal.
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
  for (const State state : {State::expired, State::unneeded, State::used}) {
    for (const WaiverUse& use : report.waivers) {
      if (use.state != state) continue;
      std::string words = state == State::used ? "used" : "no longer needed";
      if (state == State::expired) words = "expired on " + use.waiver.expires;
      rows.push_back({use.waiver.source, words, std::to_string(use.cases), use.waiver.reason,
                      use.waiver.link});
    }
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
  Tally reasons;
  for (const Result& result : report.results) {
    for (const auto& [reason, cases] : result.skip_reasons) reasons[reason] += cases;
    for (const auto& [reason, cases] : result.left_out) reasons["in part, " + reason] += cases;
  }
  std::multimap<std::uint64_t, std::string, std::greater<>> by_count;
  for (const auto& [reason, cases] : reasons) by_count.emplace(cases, reason);
  std::vector<Row> rows;
  rows.reserve(by_count.size());
  for (const auto& [cases, reason] : by_count) rows.push_back({std::to_string(cases), reason});
  return section("Skipped", {"Cases", "Reason"}, rows);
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
                        cell(fmt::to_string(fmt::join(names, "; "))));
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
  return opening(report) + findings_section(report) + unchecked_section(report) +
         waivers_section(report) + operators_section(report) + skips_section(report) +
         coverage_section(report) + run_section(report);
}

}  // namespace wavecheck
