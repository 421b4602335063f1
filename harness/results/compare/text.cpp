// A comparison, for people.
#include "harness/results/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "harness/base/text.hpp"
#include "harness/results/report/markup.hpp"
#include "harness/results/report/table.hpp"

namespace wavecheck {
namespace {

using Call = TimedPass::Call;
using Fate = FailureGroup::Fate;

struct FailureSection {
  FailureGroup::Fate fate;
  std::string_view title;
  std::string_view tag;
};

constexpr std::array<FailureSection, 7> kFailureSections{{
    {Fate::added, "New findings", "NEW"},
    {Fate::worse, "Old findings that are far worse", "WORSE"},
    {Fate::waived, "New findings that a waiver covers", "WAIVED"},
    {Fate::fixed, "Fixed findings", "FIXED"},
    {Fate::unchanged, "Unchanged findings", "SAME"},
    {Fate::borderline, "Cliffs in one run alone, within the clock's noise", "NOISE"},
    {Fate::unlisted, "Old findings in cases that the new run's release list or searches lack",
     "UNCHECKED"},
}};

std::string duration(double seconds) {
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", seconds * 1e3)
                         : fmt::format("{:.2f} us", seconds * 1e6);
}

Table loss_table(const RunComparison& comparison) {
  Table table{"Lost coverage",
              {"operator", "device", "what", "why", "first case", "cases", "had failed"},
              {},
              5};
  for (const Loss& loss : comparison.losses) {
    table.rows.push_back({loss.op, loss.device, loss.what, loss.reason, loss.first,
                          std::to_string(loss.cases), std::to_string(loss.had_failed)});
  }
  return table;
}

Table timing_table(const RunComparison& comparison, Call call, std::string title) {
  Table table{std::move(title),
              {"case", "device", "pass", "main tensor", "old", "new", "ratio", "spread"},
              {},
              4};
  std::vector<TimedPass> timings = comparison.timings_that_are(call);
  if (call == Call::faster) std::ranges::reverse(timings);
  for (const TimedPass& timed : timings) {
    table.rows.push_back(
        {timed.name, timed.device, timed.pass == Pass::forward ? "forward" : "backward",
         timed.shape, duration(timed.before), duration(timed.after),
         fmt::format("{:.2f}", timed.ratio()),
         timed.modelled ? "modelled" : fmt::format("{:.2f} to {:.2f}", timed.low, timed.high)});
  }
  return table;
}

Table waiver_table(const RunComparison& comparison) {
  Table table{"Waivers to look at", {"waiver", "reason", "state", "failures"}, {}, 3};
  for (const auto& [waiver, expired, cases] : comparison.stale_waivers) {
    table.rows.push_back({waiver.source, waiver.reason,
                          expired ? "expired after " + waiver.expires : "covers nothing",
                          std::to_string(cases)});
  }
  return table;
}

std::string history(const FailureGroup& group) {
  std::vector<std::string> parts;
  parts.reserve(group.before.size());
  for (const auto& [what, cases] : group.before) parts.push_back(fmt::format("{} {}", cases, what));
  return joined(parts, ", ");
}

/// Each with whether it lists regressions.
std::vector<std::pair<Table, bool>> tables(const RunComparison& comparison) {
  std::vector<std::pair<Table, bool>> all{
      {loss_table(comparison), true},
      {timing_table(comparison, Call::slower, "Slowdowns"), true},
      {timing_table(comparison, Call::noisy, "Too noisy to call"), false},
      {timing_table(comparison, Call::faster, "Speed-ups"), false},
      {waiver_table(comparison), false}};
  std::erase_if(all, [](const auto& each) { return each.first.rows.empty(); });
  return all;
}

std::string timing_summary(const RunComparison& comparison) {
  const std::vector<TimedPass>& timings = comparison.timings;
  if (timings.empty()) {
    return "No timings were compared: the two runs timed no case in the same way.";
  }
  const auto count = [&](Call call) { return std::ranges::count(timings, call, &TimedPass::call); };
  std::string text = fmt::format(
      "Of {}, at a threshold of {:g}%: {} slower, {} too noisy to call, {} faster, {} level. The "
      "geometric mean of new over old is {:.2f}.",
      counted(timings.size(), "timed pass"), 100 * comparison.threshold, count(Call::slower),
      count(Call::noisy), count(Call::faster), count(Call::level), comparison.mean_ratio());
  const auto modelled =
      static_cast<std::size_t>(std::ranges::count(timings, true, &TimedPass::modelled));
  if (modelled > 0) {
    text += fmt::format(" {} modelled from the emulator's counts, and not measured.",
                        modelled == timings.size() ? "All are" : "Some are");
  }
  return text;
}

std::string verdict(const RunComparison& comparison) {
  if (comparison.has_regression()) return "REGRESSION";
  if (!comparison.unchecked.empty()) return "INCOMPLETE";
  return comparison.is_undecided() ? "UNDECIDED" : "PASS";
}

std::string tally(const RunComparison& comparison) {
  const auto count = [&](Fate fate) {
    return std::ranges::count(comparison.failures, fate, &FailureGroup::fate);
  };
  const auto if_any = [&](Fate fate, std::string_view word) {
    return count(fate) == 0 ? "" : fmt::format(", {} {}", count(fate), word);
  };
  return fmt::format(
      "{} in common; findings: {} new{}, {} waived, {} fixed, {} unchanged{}; {} of coverage; {}",
      counted(comparison.common, "case"), count(Fate::added), if_any(Fate::worse, "worse"),
      count(Fate::waived), count(Fate::fixed), count(Fate::unchanged),
      if_any(Fate::unlisted, "not checked again"), counted(comparison.losses.size(), "loss"),
      counted(comparison.timings_that_are(Call::slower).size(), "slowdown"));
}

// For the terminal.

/// Of a list that holds no regression.
constexpr std::size_t kMostItems = 20;

std::string group_text(const FailureGroup& group, std::string_view tag) {
  std::string text = printable(
      fmt::format("{} {}  {}  {}  {}    {}{}", tag, group.op, group.property, group.kind,
                  group.device, counted(group.cases, "case"), group.flaky ? ", flaky" : ""));
  text += "\n";
  constexpr std::size_t kMostMessageBytes = 500;
  std::istringstream lines(clipped(group.message, kMostMessageBytes));
  for (std::string line; std::getline(lines, line);) text += "  " + printable(line) + "\n";
  if (!group.before.empty()) text += "  in the old run: " + printable(history(group)) + "\n";
  if (!group.waiver.empty()) text += "  waiver: " + printable(group.waiver) + "\n";
  return text + "  replay: " + printable(group.replay) + "\n";
}

// For a pull request.

/// Of each table, list and block of commands. There are at most 19.
constexpr Room kPart{.rows = 12, .cell_bytes = 160, .bytes = 3500};

std::string bullets(std::vector<std::string> items, std::string_view lead) {
  for (std::string& item : items)
    item = fmt::format("- {}{}\n", lead, markdown_text(clipped(item, kPart.cell_bytes)));
  return items.empty() ? "" : fitted(std::move(items), kPart) + "\n";
}

/// A command is shown whole or not at all.
std::string commands(std::vector<std::string> lines) {
  for (std::string& line : lines) line += '\n';
  return fitted(std::move(lines), kPart, markdown_block) + "\n";
}

/// Rows of a name, and what each run has under it.
Table sides(const RunComparison& comparison) {
  Table table{"", {"", "Old", "New"}};
  for (const std::size_t column : {1, 2}) {
    const auto set = [&](const std::string& name, const std::string& text) {
      auto row =
          std::ranges::find(table.rows, name, [](const Row& cells) { return cells.front(); });
      if (row == table.rows.end()) row = table.rows.insert(row, {name, "", ""});
      (*row)[column] = text;
    };
    const Report& report = column == 1 ? comparison.before : comparison.after;
    set("target", report.target);
    for (const DeviceRecord& device : report.devices)
      set(device.name, fmt::format("{}, {}", device.product, device.runtime));
    set("back end", report.build.backend);
    for (const Component& part : report.build.components) set(part.name, part.text());
    const Counts counts = report.summary();
    set("cases", fmt::format("{} passed, {} failed, {} skipped, {} inconclusive", counts.passed,
                             counts.failed, counts.skipped, counts.inconclusive));
  }
  return table;
}

std::string test_plan(const RunComparison& comparison, const std::string& command) {
  std::vector<std::string> lines;
  for (const auto& [name, run] :
       {std::pair{"old", &comparison.before}, {"new", &comparison.after}}) {
    if (run->invocations.empty()) continue;
    const std::size_t others = run->invocations.size() - 1;
    lines.push_back(fmt::format("# the {} run{}\n{}", name,
                                others == 0 ? "" : ", with " + counted(others, "later command"),
                                printable(run->invocations.front().command)));
  }
  lines.push_back("# the comparison\n" + printable(command));
  std::string text =
      "## Test plan\n\n" + commands(lines) + in_markdown(sides(comparison), kPart) + "\n";
  if (!comparison.differences.empty())
    text += "What differed:\n\n" + bullets(comparison.differences, "");
  return text;
}

std::string failures(const std::vector<FailureGroup>& groups, const FailureSection& of) {
  const bool is_new = FailureGroup::is_regression(of.fate);
  const bool is_waived = of.fate == Fate::waived;
  Table table{std::string(of.title),
              {"operator", "device", "property", "kind", "cases", "first message"}};
  if (is_new) table.heading.emplace_back("in the old run");
  if (is_waived) table.heading.emplace_back("waiver");
  std::vector<std::string> replays;
  for (const FailureGroup& group : groups) {
    Row& row = table.rows.emplace_back(Row{group.op, group.device, group.property,
                                           group.kind + (group.flaky ? " (flaky)" : ""),
                                           std::to_string(group.cases), first_line(group.message)});
    if (is_new || is_waived) row.push_back(is_new ? history(group) : group.waiver);
    replays.push_back(fmt::format(
        "{}\n{}", printable(fmt::format("# {} {} {}", group.op, group.property, group.kind)),
        printable(group.replay)));
  }
  return in_markdown(table, kPart) + "\n" + (is_new ? commands(replays) : "");
}

}  // namespace

std::string comparison_text(const RunComparison& comparison) {
  std::string text;
  Table differed{"What differed", {}};
  for (const std::string& line : comparison.differences) differed.rows.push_back({line});
  if (!differed.rows.empty()) text += on_terminal(differed, {.rows = kMostItems}) + "\n";
  for (const auto& [fate, title, tag] : kFailureSections) {
    const std::vector<FailureGroup> groups = comparison.failures_that_are(fate);
    if (groups.empty()) continue;
    const std::size_t shown =
        FailureGroup::is_regression(fate) ? groups.size() : std::min(groups.size(), kMostItems);
    if (fate == Fate::borderline || fate == Fate::unlisted) text += fmt::format("{}:\n", title);
    for (std::size_t i = 0; i < shown; ++i) text += group_text(groups[i], tag);
    text += shown == groups.size() ? "\n" : fmt::format("  and {} more\n\n", groups.size() - shown);
  }
  for (const auto& [table, is_regression] : tables(comparison))
    text += on_terminal(table, {.rows = is_regression ? SIZE_MAX : kMostItems, .cell_bytes = 120}) +
            "\n";
  text += timing_summary(comparison) + "\n";
  for (const std::string& warning : comparison.warnings)
    text += "warning: " + printable(warning) + "\n";
  for (const std::string& line : comparison.unchecked)
    text += "incomplete: " + printable(line) + "\n";
  return text + fmt::format("\n{}  {}\n", verdict(comparison), tally(comparison));
}

std::string comparison_markdown(const RunComparison& comparison, const std::string& command) {
  std::string text = test_plan(comparison, command);
  text += fmt::format("## Test result\n\n**{}**: {}.\n\n{}\n\n", verdict(comparison),
                      tally(comparison), timing_summary(comparison));
  text += bullets(comparison.unchecked, "**Incomplete:** ");
  text += bullets(comparison.warnings, "**Warning:** ");
  for (const FailureSection& section : kFailureSections) {
    const std::vector<FailureGroup> groups = comparison.failures_that_are(section.fate);
    if (!groups.empty()) text += failures(groups, section);
  }
  for (const auto& [table, is_regression] : tables(comparison))
    text += in_markdown(table, kPart) + "\n";
  text.pop_back();
  return text;
}

}  // namespace wavecheck
