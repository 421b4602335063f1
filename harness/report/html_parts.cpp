#include "harness/report/html_parts.hpp"

#include <fmt/format.h>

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
