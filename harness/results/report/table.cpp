#include "harness/results/report/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/results/report/markup.hpp"

namespace wavecheck {

std::string on_terminal(Table table, const Room& room) {
  std::vector<Row>& rows = table.rows;
  const std::size_t rest = rows.size() - std::min(rows.size(), room.rows);
  rows.resize(rows.size() - rest);
  if (!table.heading.empty()) rows.insert(rows.begin(), table.heading);
  std::vector<std::size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(clipped(row[i], room.cell_bytes));
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text = table.title.empty() ? "" : table.title + ":\n";
  for (const Row& row : rows) {
    if (!table.title.empty()) text += "  ";
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i < table.text_columns ? fmt::format("{:<{}}  ", row[i], widths[i])
                                     : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return rest == 0 ? text : fmt::format("{}  and {} more{}\n", text, rest, room.rest);
}

std::string in_markdown(const Table& table, const Room& room) {
  if (table.rows.empty()) return {};
  const auto line = [](const Row& cells) { return "| " + joined(cells, " | ") + " |\n"; };
  std::vector<std::string> lines;
  for (Row row : table.rows) {
    for (std::string& cell : row) cell = markdown_text(clipped(cell, room.cell_bytes));
    lines.push_back(line(row));
  }
  return fmt::format("{}{}|{}|\n{}", table.title.empty() ? "" : "### " + table.title + "\n\n",
                     line(table.heading), joined(Row(table.heading.size(), "---"), "|"),
                     fitted(std::move(lines), room));
}

std::string fitted(std::vector<std::string> pieces, const Room& room,
                   std::string (*frame)(std::string_view)) {
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < std::min(pieces.size(), room.rows); ++count) {
    bytes += frame != nullptr ? frame(pieces[count]).size() : pieces[count].size();
    if (bytes > room.bytes) break;
  }
  const std::size_t rest = pieces.size() - count;
  pieces.resize(count);
  const std::string text =
      frame != nullptr && count > 0 ? frame(joined(pieces, "")) : joined(pieces, "");
  return rest == 0 ? text : fmt::format("{}\nAnd {} more{}.\n", text, rest, room.rest);
}

}  // namespace wavecheck
