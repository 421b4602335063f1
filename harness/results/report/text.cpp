#include "harness/results/report/text.hpp"

#include <fmt/format.h>

#include <sstream>

#include <ranges>
#include "harness/base/text.hpp"
#include "harness/results/report/listings.hpp"
#include "harness/results/report/table.hpp"

namespace wavecheck {
namespace {

/// A longer list shows only what needs a look.
constexpr std::size_t kMostRows = 40;
constexpr std::size_t kMostReasons = 12;
constexpr std::size_t kMostFindings = 20;
constexpr std::size_t kMostFiles = 5;

/// The commonest reasons, each as `line` with the count of its cases.
std::string reasons_text(const std::vector<Reason>& reasons,
                         fmt::format_string<std::string, std::string> line) {
  std::string text;
  for (const Reason& reason : reasons | std::views::take(kMostReasons))
    text += fmt::format(line, counted(reason.cases, "case"), printable(reason.text));
  return reasons.size() > kMostReasons ? text + "and more, for reasons that the report lists\n"
                                       : text;
}

/// The figure, the files with the most unreached blocks, and the kernels that never ran.
std::string coverage_text(const BlockCoverage& coverage) {
  constexpr std::size_t kLongestList = 200;
  std::string text = "\ncoverage: " + printable(coverage.headline()) + "\n";
  std::size_t gaps = 0;
  for (const CoveredFile* file : coverage.files_by_gap()) {
    const std::string lines = lines_text(file->unreached_lines());
    if (lines.empty() || ++gaps > kMostFiles) continue;
    text += fmt::format("  in {}, {}; unreached at {}\n", printable(file->path),
                        file->counts().text(), clipped(lines, kLongestList));
  }
  if (gaps > kMostFiles)
    text +=
        fmt::format("  and {}, which the reports list\n", counted(gaps - kMostFiles, "more file"));
  if (const std::vector<std::string> names = coverage.unlaunched_kernels(); !names.empty()) {
    text += fmt::format("  {} never launched: {}\n", counted(names.size(), "kernel"),
                        printable(clipped(joined(names, "; "), kLongestList)));
  }
  return text;
}

/// The largest thresholds, and the kernels that never ran, unless the coverage names those.
std::string dispatch_text(const Report& report) {
  constexpr Room kRoom{.rows = 8, .cell_bytes = 48, .rest = ", which the reports list"};
  constexpr std::size_t kLongestList = 200;
  const Dispatch& dispatch = report.dispatch;
  std::string text;
  Table table = dispatch.table();
  table.title = dispatch.headline();
  if (dispatch.searches > 0)
    text = table.rows.empty() ? table.title + "\n" : on_terminal(table, kRoom);
  if (!dispatch.unlaunched_kernels.empty() && !report.block_coverage) {
    text +=
        fmt::format("{}: {}\n", dispatch.unlaunched_headline(),
                    printable(clipped(joined(dispatch.unlaunched_kernels, "; "), kLongestList)));
  }
  return text.empty() ? "" : "\n" + text;
}

std::string unchecked_text(const Report& report) {
  std::string text;
  std::size_t shown = 0;
  for (const auto& [gap, where] : unchecked_groups(report)) {
    if (shown++ == kMostReasons) return text + "and more not checked, which the reports list\n";
    text += printable(fmt::format("not checked in {}: {} ({})", where, gap.what, gap.why)) + "\n";
  }
  return text;
}

std::string provenance(const Finding& finding) {
  std::vector<std::string> parts = provenance_of(finding);
  if (finding.flaky) parts.emplace_back("flaky: it passed when run again");
  return parts.empty() ? "" : fmt::format("    {}", fmt::join(parts, ", "));
}

}  // namespace

std::string finding_text(const Report& report, const Finding& finding,
                         const std::vector<std::string>& other_devices) {
  const SavedCase& saved = finding.saved;
  std::vector<std::string> lines = description_of(finding);
  std::istringstream message(saved.kind + ": " + finding.message);
  // No line starts with a target's own text, which a CI system might take for a command.
  const char* margin = "";
  for (std::string line; std::getline(message, line); margin = "| ") lines.push_back(margin + line);
  const auto add_list = [&](std::string_view label, const std::vector<std::string>& items) {
    if (!items.empty()) lines.push_back(fmt::format("{}: {}", label, fmt::join(items, "; ")));
  };
  if (const std::string tests = tests_text(finding); !tests.empty())
    lines.push_back("test: " + tests);
  if (finding.sighting && !finding.sighting->call.empty())
    lines.push_back("call: " + finding.sighting->call);
  add_list("passes when", finding.passes_when);
  if (finding.cases > 1) {
    lines.push_back(fmt::format("seen in {}{}{}", counted(finding.cases, "case"),
                                finding.other_kinds.empty() ? "" : ", also as ",
                                fmt::join(finding.other_kinds, ", ")));
  }
  std::vector<std::string> files = finding.files;
  if (files.size() > kMostFiles) {
    files.resize(kMostFiles);
    files.push_back(fmt::format("and {} more", finding.files.size() - kMostFiles));
  }
  add_list("saved cases that fail", files);
  if (!finding.gpu.empty()) lines.push_back("GPU: " + finding.gpu);
  add_list("also on", other_devices);
  lines.push_back("replay: " + replay_command(report, finding));
  if (!finding.origin.name().empty()) {
    lines.push_back("as first found: " + origin_command(report, finding.origin, saved.setup));
  }
  for (const Variant& variant : finding.variants) {
    lines.push_back(fmt::format("also in {}, as {}: {}", variant.saved.property, variant.saved.kind,
                                first_line(variant.message)));
    lines.push_back("  with: " + replay_command(report, variant.saved));
  }
  std::string text =
      fmt::format("FAIL {}  {}  {}  {}{}\n", saved.subject.op, saved.property,
                  printable(saved.setup.target), saved.setup.device, provenance(finding));
  for (const std::string& line : lines) text += "  " + printable(line) + "\n";
  return text + "\n";
}

std::string warning_text(const WarningCause& warning) {
  std::vector<std::string> lines{
      fmt::format("WARNING {}  {}  {}", warning.kind, joined(warning.ops, ", ", kMostFiles),
                  joined(warning.devices, ", ")),
      fmt::format("  {}: {}", warning.kind, first_line(warning.message))};
  if (warning.cases > 1) lines.push_back("  seen in " + counted(warning.cases, "case"));
  if (!warning.replay.empty()) lines.push_back("  replay: " + warning.replay);
  std::string text;
  for (const std::string& line : lines) text += printable(line) + "\n";
  return text + "\n";
}

std::string waiver_text(const WaiverUse& use) {
  const std::string name = printable(fmt::format("{} ({})", use.waiver.source, use.waiver.reason));
  switch (use.state) {
    case WaiverUse::State::used:
      return fmt::format("waived {}: {}\n", counted(use.cases, "case"), name);
    case WaiverUse::State::expired:
      return fmt::format("waiver expired on {}, and no longer covers {}: {}\n", use.waiver.expires,
                         counted(use.cases, "case"), name);
    case WaiverUse::State::unneeded:
      return fmt::format("waiver no longer needed, as nothing here failed in that way: {}\n", name);
    case WaiverUse::State::idle: break;
  }
  return {};
}

std::string verdict_line(const Report& report) {
  const Counts counts = report.summary();
  const std::string tally = fmt::format(
      "{} in {:.1f} s: {} passed, {} failed{}, {} skipped, {} inconclusive{}",
      counted(counts.total(), "case"), report.seconds, counts.passed, counts.failed,
      report.waived_cases() > 0 ? fmt::format(" ({} waived)", report.waived_cases()) : "",
      counts.skipped, counts.inconclusive,
      report.warnings.empty() ? "" : "; " + counted(report.warnings.size(), "warning"));
  if (report.status() == Status::passed) {
    const std::string gaps = printable(unchecked_in_brief(report));
    return "PASS  " + tally + (gaps.empty() ? "" : "; not checked: " + gaps);
  }
  if (report.status() == Status::findings) {
    const std::string failure = report.command_failure();
    return fmt::format("FAIL  {}{} from {}", failure.empty() ? "" : failure + "; ",
                       counted(report.findings.size(), "finding"), tally);
  }
  return fmt::format("INCOMPLETE  {}; {}", printable(report.shortfall()), tally);
}

std::string heading_text(const Report& report) {
  std::string tier = name_of(report.tier);
  if (report.tier == Tier::release) {
    tier += report.release_list > 0 ? fmt::format(", list {}", report.release_list)
                                    : ", but not its list";
  }
  const auto [index, count] = report.shard;
  std::string text =
      fmt::format("seed {}  tier {}  target {}  libtorch {}{}\n", report.seed.value_or(0), tier,
                  printable(report.target), printable(report.libtorch),
                  count > 1 ? fmt::format("  shard {}/{}", index, count) : "");
  if (report.execution) text = fmt::format("exec  libtorch {}\n", printable(report.libtorch));
  for (const DeviceRecord& device : report.devices) {
    text += printable(fmt::format(
                "{}: {}, wave size {}, {}{}", device.name, device.product, device.wave_size,
                device.runtime,
                device.gpus.size() > 1 ? "; " + counted(device.gpus.size(), "GPU") : "")) +
            "\n";
  }
  return text + "\n";
}

std::string findings_text(const Report& report) {
  std::string text;
  const std::vector<Twins> groups = twins_of(report);
  for (const Twins& twins : groups | std::views::take(kMostFindings)) {
    std::vector<std::string> other_devices;
    for (const Finding* twin : twins | std::views::drop(1))
      other_devices.push_back(twin->saved.setup.device);
    text += finding_text(report, *twins.front(), other_devices);
  }
  if (groups.size() <= kMostFindings) return text;
  return text +
         fmt::format("and {} more, which the reports list\n\n", groups.size() - kMostFindings);
}

std::string warnings_text(const Report& report) {
  std::string text;
  for (const WarningCause& warning : report.warnings | std::views::take(kMostFindings))
    text += warning_text(warning);
  if (report.warnings.size() <= kMostFindings) return text;
  return text + fmt::format("and {}, which the reports list\n\n",
                            counted(report.warnings.size() - kMostFindings, "more warning"));
}

std::string summary_text(const Report& report) {
  std::vector<Row> rows;
  for (const Result& result : report.results) {
    const Counts& counts = result.counts;
    const bool is_plain = counts.failed == 0 && counts.passed > 0;
    if (rows.size() == kMostRows || (report.results.size() > kMostRows && is_plain)) continue;
    auto& row = rows.emplace_back(std::vector{result.op, result.device});
    for (const auto count :
         {counts.total(), counts.passed, counts.failed, counts.skipped, counts.inconclusive}) {
      row.push_back(std::to_string(count));
    }
    if (report.execution) continue;
    for (const Strength strength : {Strength::sparse, Strength::sampled, Strength::full})
      row.push_back(std::to_string(result.covered("strength", name_of(strength))));
  }
  Row heading{"operator", "device", "cases", "passed", "failed", "skipped", "inconclusive"};
  if (!report.execution) heading.insert(heading.end(), {"sparse", "sampled", "full"});
  std::string text = rows.empty() ? "" : on_terminal({"", heading, rows, 2});
  if (!rows.empty() && !report.execution)
    text +=
        "The last three columns count the oversized cases: those with huge strides (sparse),\n"
        "and those with huge tensors, checked in part (sampled) or whole (full).\n";
  if (const std::size_t unlisted = report.results.size() - rows.size(); unlisted > 0)
    text += fmt::format("{} {}, listed in the report\n", counted(unlisted, "operator"),
                        rows.size() == kMostRows ? "more" : "with no failure");
  text += reasons_text(reasons_of(report, &Result::skip_reasons), "skipped {}: {}\n") +
          reasons_text(reasons_of(report, &Result::left_out), "in {}, skipped {}\n");
  for (const WaiverUse& use : report.waivers) text += waiver_text(use);
  if (report.workers_killed > 0) {
    text += fmt::format("{} killed from outside, as when memory runs out, and replaced\n",
                        counted(report.workers_killed, "worker"));
  }
  text += dispatch_text(report);
  if (report.block_coverage) text += coverage_text(*report.block_coverage);
  return text + "\n" + unchecked_text(report) + verdict_line(report) + "\n";
}

}  // namespace wavecheck
