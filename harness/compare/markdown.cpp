#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/case/names.hpp"
#include "harness/compare/text.hpp"
#include "harness/compare/wording.hpp"
#include "harness/report/markup.hpp"

namespace wavecheck {
namespace {

using wording::Row;

constexpr std::size_t kMostRows = 12;
constexpr std::size_t kMostCellBytes = 160;
/// Of each table and each block of commands, once escaped. There are at most 19.
constexpr std::size_t kMostPartBytes = 3500;
constexpr std::size_t kCommitDigits = 12;

std::string cell(const std::string& text) {
  return markdown_text(clipped(text, kMostCellBytes));
}

/// The first of `items`, as many as fit.
template <typename Item, typename Size>
std::vector<Item> first_of(std::vector<Item> items, Size size) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(items.size(), kMostRows); ++count) {
    bytes += size(items[count]);
    if (bytes > kMostPartBytes) break;
  }
  items.resize(count);
  return items;
}

std::string rest_line(std::size_t left) {
  return left == 0 ? "\n" : fmt::format("\nAnd {} more.\n\n", left);
}

std::string table(const std::vector<Row>& plain) {
  std::vector<Row> rows(plain.begin() + 1, plain.end());
  for (Row& row : rows) std::ranges::transform(row, row.begin(), cell);
  rows = first_of(std::move(rows),
                  [](const Row& row) { return fmt::formatted_size("{}", fmt::join(row, " | ")); });
  rows.insert(rows.begin(), plain.front());
  return markdown_table(rows) + rest_line(plain.size() - rows.size());
}

std::string list(std::vector<std::string> items, std::string_view lead) {
  const std::size_t count = items.size();
  for (std::string& item : items) item = fmt::format("- {}{}\n", lead, cell(item));
  items = first_of(std::move(items), [](const std::string& item) { return item.size(); });
  return fmt::format("{}{}", fmt::join(items, ""), rest_line(count - items.size()));
}

/// A command is shown whole or not at all.
std::string commands(const std::vector<std::string>& lines) {
  const auto shown =
      first_of(lines, [](const std::string& line) { return markdown_block(line).size(); });
  return (shown.empty() ? "" : markdown_block(fmt::format("{}", fmt::join(shown, "\n")))) +
         rest_line(lines.size() - shown.size());
}

/// Rows of a name, and what each run has under it.
class Sides {
 public:
  void add(const Report& report, std::size_t column) {
    set("target", column, report.target);
    for (const DeviceRecord& device : report.devices)
      set(device.name, column, fmt::format("{}, {}", device.product, device.runtime));
    set("back end", column, report.build.backend);
    for (const auto& [name, version, commit] : report.build.components) {
      const std::string mark = commit.ends_with("-dirty") ? "-dirty" : "";
      const std::string digits = commit.substr(0, std::min(commit.find('-'), kCommitDigits));
      set(name, column, commit.empty() ? version : fmt::format("{} ({}{})", version, digits, mark));
    }
    const Counts counts = report.summary();
    set("cases", column,
        fmt::format("{} passed, {} failed, {} skipped, {} inconclusive", counts.passed,
                    counts.failed, counts.skipped, counts.inconclusive));
  }

  std::vector<Row> rows{{"", "Old", "New"}};

 private:
  void set(const std::string& name, std::size_t column, const std::string& text) {
    auto row = std::ranges::find(rows, name, [](const Row& cells) { return cells.front(); });
    if (row == rows.end()) row = rows.insert(row, {name, "", ""});
    (*row)[column] = text;
  }
};

std::string test_plan(const Comparison& comparison, const std::string& command) {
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
  Sides sides;
  sides.add(comparison.before, 1);
  sides.add(comparison.after, 2);
  std::string text = "## Test plan\n\n" + commands(lines) + table(sides.rows);
  if (!comparison.differences.empty())
    text += "What differed:\n\n" + list(comparison.differences, "");
  return text;
}

std::string failures(const std::vector<FailureGroup>& groups, const wording::FailureSection& of) {
  const bool is_new = FailureGroup::is_regression(of.fate);
  const bool is_waived = of.fate == FailureGroup::Fate::waived;
  std::vector<Row> rows{{"operator", "device", "property", "kind", "cases", "first message"}};
  if (is_new) rows.front().emplace_back("in the old run");
  if (is_waived) rows.front().emplace_back("waiver");
  std::vector<std::string> replays;
  for (const FailureGroup& group : groups) {
    Row& row = rows.emplace_back(
        Row{group.op, group.device, group.property, group.kind + (group.flaky ? " (flaky)" : ""),
            std::to_string(group.cases), group.message.substr(0, group.message.find('\n'))});
    if (is_new || is_waived) row.push_back(is_new ? wording::history(group) : group.waiver);
    replays.push_back(fmt::format(
        "{}\n{}", printable(fmt::format("# {} {} {}", group.op, group.property, group.kind)),
        printable(group.replay)));
  }
  return fmt::format("### {}\n\n{}{}", of.title, table(rows), is_new ? commands(replays) : "");
}

}  // namespace

std::string comparison_markdown(const Comparison& comparison, const std::string& command) {
  std::string text = test_plan(comparison, command);
  text += fmt::format("## Test result\n\n**{}**: {}.\n\n{}\n\n", wording::verdict(comparison),
                      wording::tally(comparison), wording::timing_summary(comparison));
  if (!comparison.unchecked.empty()) text += list(comparison.unchecked, "**Incomplete:** ");
  if (!comparison.warnings.empty()) text += list(comparison.warnings, "**Warning:** ");
  for (const wording::FailureSection& section : wording::kFailureSections) {
    const std::vector<FailureGroup> groups = comparison.failures_that_are(section.fate);
    if (!groups.empty()) text += failures(groups, section);
  }
  for (const wording::Table& listing : wording::tables(comparison))
    text += fmt::format("### {}\n\n{}", listing.title, table(listing.rows));
  text.pop_back();
  return text;
}

}  // namespace wavecheck
