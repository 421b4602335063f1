#include "harness/compare/text.hpp"

#include <fmt/format.h>

#include <sstream>

#include "harness/case/names.hpp"
#include "harness/compare/wording.hpp"
#include "harness/report/text.hpp"

namespace wavecheck {
namespace {

/// Of a list that holds no regression.
constexpr std::size_t kMostItems = 20;
constexpr std::size_t kMostMessageBytes = 500;
constexpr std::size_t kMostCellBytes = 120;

std::size_t shown_of(std::size_t count, bool is_regression) {
  return is_regression ? count : std::min(count, kMostItems);
}

std::string rest_line(std::size_t count, std::size_t shown) {
  return count == shown ? "" : fmt::format("  and {} more\n", count - shown);
}

std::string indented(const std::string& text) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) result += "  " + printable(line) + "\n";
  return result;
}

std::string group_text(const FailureGroup& group, std::string_view tag) {
  std::string text = printable(
      fmt::format("{} {}  {}  {}  {}    {}{}", tag, group.op, group.property, group.kind,
                  group.device, counted(group.cases, "case"), group.flaky ? ", flaky" : ""));
  text += "\n" + indented(clipped(group.message, kMostMessageBytes));
  if (!group.before.empty())
    text += "  in the old run: " + printable(wording::history(group)) + "\n";
  if (!group.waiver.empty()) text += "  waiver: " + printable(group.waiver) + "\n";
  return text + "  replay: " + printable(group.replay) + "\n";
}

std::string listing_text(wording::Table table) {
  const std::size_t count = table.rows.size() - 1;
  const std::size_t shown = shown_of(count, table.is_regression);
  table.rows.resize(shown + 1);
  for (wording::Row& row : table.rows) {
    for (std::string& cell : row) cell = printable(clipped(cell, kMostCellBytes));
  }
  return fmt::format("{}:\n{}{}\n", table.title,
                     indented(table_text(table.rows, table.text_columns)), rest_line(count, shown));
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text;
  if (const std::size_t count = comparison.differences.size(); count > 0) {
    const std::size_t shown = shown_of(count, false);
    text += "What differed:\n";
    for (std::size_t i = 0; i < shown; ++i)
      text += "  " + printable(comparison.differences[i]) + "\n";
    text += rest_line(count, shown) + "\n";
  }
  for (const auto& [fate, title, tag] : wording::kFailureSections) {
    const std::vector<FailureGroup> groups = comparison.failures_that_are(fate);
    const std::size_t shown = shown_of(groups.size(), FailureGroup::is_regression(fate));
    const bool needs_title =
        fate == FailureGroup::Fate::borderline || fate == FailureGroup::Fate::unlisted;
    if (needs_title && shown > 0) text += fmt::format("{}:\n", title);
    for (std::size_t i = 0; i < shown; ++i) text += group_text(groups[i], tag);
    if (shown > 0) text += rest_line(groups.size(), shown) + "\n";
  }
  for (const wording::Table& table : wording::tables(comparison)) text += listing_text(table);
  text += wording::timing_summary(comparison) + "\n";
  for (const std::string& warning : comparison.warnings)
    text += "warning: " + printable(warning) + "\n";
  for (const std::string& line : comparison.unchecked)
    text += "incomplete: " + printable(line) + "\n";
  return text + fmt::format("\n{}  {}\n", wording::verdict(comparison), wording::tally(comparison));
}

}  // namespace wavecheck
