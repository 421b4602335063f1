// A table of plain text, and how it is printed. Every form of report that lists things makes one,
// and says only how much room it has.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck {

using Row = std::vector<std::string>;

struct Table {
  std::string title;
  Row heading;
  std::vector<Row> rows = {};           ///< The most pressing first.
  std::size_t text_columns = SIZE_MAX;  ///< Those after them hold figures.
};

struct Room {
  std::size_t rows = SIZE_MAX;
  std::size_t cell_bytes = SIZE_MAX;
  std::size_t bytes = SIZE_MAX;  ///< Of all the rows of Markdown, once they are escaped.
  const char* rest = "";         ///< Follows "And 3 more", to say where those are.
};

/// Aligned columns, under the title if there is one.
std::string on_terminal(Table table, const Room& room = {});

/// Empty if it has no rows.
std::string in_markdown(const Table& table, const Room& room);

/// As many of these pieces of Markdown as fit, in `frame` if one is given, and a count of the rest.
std::string fitted(std::vector<std::string> pieces, const Room& room,
                   std::string (*frame)(std::string_view) = nullptr);

}  // namespace wavecheck
