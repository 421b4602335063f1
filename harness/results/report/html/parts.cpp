#include "harness/results/report/html/parts.hpp"

#include <fmt/format.h>
#include <span>
#include "harness/base/text.hpp"

namespace wavecheck::html {

std::string number(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", number(count), noun, count == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, std::string_view separator) {
  constexpr std::size_t kMostItems = 12;
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == kMostItems) return fmt::format("{} and {} more", text, number(items.size() - i));
    if (i > 0) text += separator;
    text += clipped(items[i], kLongestLine);
  }
  return text;
}

Html cell(const Html& content) {
  return tag("td", content);
}

Html number_cell(const Html& content) {
  return styled("td", "n", content);
}

Html table(const std::vector<std::string>& headings, const Html& rows, Fixed classes) {
  Html heading;
  for (const std::string& text : headings) heading += tag("th", text);
  return styled("div", "scroll",
                styled("table", classes, tag("thead", tag("tr", heading)) + tag("tbody", rows)));
}

Html table(const Table& plain, std::size_t most) {
  Html rows;
  const std::size_t shown = std::min(plain.rows.size(), most);
  for (const Row& row : std::span(plain.rows).first(shown)) {
    Html cells;
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells += i < plain.text_columns ? styled("td", "prose", clipped(row[i], kLongestLine))
                                      : number_cell(row[i]);
    }
    rows += tag("tr", cells);
  }
  return shown == 0 ? rows
                    : table(plain.heading, rows) + left_to_json(plain.rows.size() - shown, "row");
}

Html left_to_json(std::size_t count, std::string_view noun) {
  if (count == 0) return {};
  return remark(counted(count, fmt::format("more {}", noun)) + " can be read in " +
                file_link("report.json") + ".");
}

Html fact(const Html& term, const Html& description) {
  return description.empty() ? Html() : tag("dt", term) + tag("dd", description);
}

Html command(const std::string& line) {
  // One with a token is for copying and not for reading, so only its start is in view.
  constexpr std::size_t kLongestWrapped = 240;
  return tag("div", {{"class", line.size() > kLongestWrapped ? "command long" : "command"}},
             tag("code", line));
}

Html folded(const Html& summary, const Html& content) {
  return tag("details", tag("summary", summary) + content);
}

Html remark(const Html& text) {
  return styled("p", "remark", text);
}

}  // namespace wavecheck::html
