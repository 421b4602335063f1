// Within a finding: the picture of its wrong elements, and its values.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

// In pixels. The picture shrinks to fit a narrower screen.
constexpr std::size_t kPictureWidth = 448;
constexpr std::size_t kPictureHeight = 224;
constexpr std::size_t kLargestCell = 32;

struct Shade {
  char state;
  const char* look;  ///< A class of the style sheet.
  const char* meaning;
};
constexpr Shade kShades[] = {{ErrorMap::kAllWrong, "all", "wrong"},
                             {ErrorMap::kSomeWrong, "some", "partly wrong"},
                             {ErrorMap::kRight, "right", "right"},
                             {ErrorMap::kFree, "free", "unconstrained"},
                             {ErrorMap::kUnseen, "unseen", "not compared"}};

/// A stroke one unit wide through each run of cells in that state.
std::string runs_of(const std::vector<std::string>& rows, char state) {
  std::string path;
  for (std::size_t y = 0; y < rows.size(); ++y) {
    const std::string& row = rows[y];
    std::size_t pen = 0;
    for (std::size_t x = row.find(state); x != std::string::npos; x = row.find(state, pen)) {
      path += pen == 0 ? fmt::format("M{} {}.5", x, y) : fmt::format("m{} 0", x - pen);
      pen = std::min(row.find_first_not_of(state, x), row.size());
      path += fmt::format("h{}", pen - x);
    }
  }
  return path;
}

std::string axes_text(const ErrorMap& map) {
  const std::size_t rank = map.shape.size();
  if (rank == 0) return "";
  const std::int64_t rows = element_count({map.shape.begin(), map.shape.end() - 1});
  const auto extent = [](std::int64_t entries, std::size_t cells) {
    return std::cmp_equal(entries, cells) ? number(entries)
                                          : fmt::format("{} in {} cells", number(entries), cells);
  };
  std::string text = fmt::format("Across: axis {} ({}).", rank - 1,
                                 extent(map.shape.back(), map.rows.front().size()));
  if (rank == 1) return text;
  return text + fmt::format(" Down: {} ({}).",
                            rank == 2 ? "axis 0" : fmt::format("axes 0 to {}", rank - 2),
                            extent(rows, map.rows.size()));
}

Html picture(const ErrorMap& map) {
  if (map.rows.empty() || map.rows.front().empty()) return {};
  const std::size_t columns = map.rows.front().size();
  const std::size_t rows = map.rows.size();
  Html strokes;
  Html legend;
  for (const Shade& shade : kShades) {
    const std::string path = runs_of(map.rows, shade.state);
    if (path.empty()) continue;
    strokes += tag("path", {{"class", shade.look}, {"d", path}}, {});
    legend += tag("span", {{"class", fmt::format("key {}", shade.look)}}, shade.meaning) + " ";
  }
  std::string grid;
  for (std::size_t x = 1; x < columns; ++x) grid += fmt::format("M{} 0v{}", x, rows);
  for (std::size_t y = 1; y < rows; ++y) grid += fmt::format("M0 {}h{}", y, columns);
  const auto pixels = [](std::size_t cells, std::size_t most) {
    return std::to_string(std::min(cells * kLargestCell, most));
  };
  const Html svg = tag("svg",
                       {{"viewBox", fmt::format("0 0 {} {}", columns, rows)},
                        {"width", pixels(columns, kPictureWidth)},
                        {"height", pixels(rows, kPictureHeight)},
                        {"preserveAspectRatio", "none"},
                        {"role", "img"},
                        {"aria-label", "Where the wrong elements of " + map.result + " lie"}},
                       strokes + tag("path", {{"class", "grid"}, {"d", grid}}, {}));
  return tag("figure", svg + tag("figcaption", tag("div", legend) + axes_text(map)));
}

/// As Python would slice it: "y[:, 3, 64:128]".
std::string box_text(const ErrorMap& map) {
  std::vector<std::string> slices;
  const std::size_t rank = std::min({map.shape.size(), map.lowest.size(), map.highest.size()});
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t begin = map.lowest[axis];
    const std::int64_t end = map.highest[axis] + 1;
    if (end - begin == map.shape[axis]) {
      slices.emplace_back(":");
    } else {
      slices.push_back(end - begin == 1 ? std::to_string(begin) : fmt::format("{}:{}", begin, end));
    }
  }
  if (std::ranges::all_of(slices, [](const std::string& slice) { return slice == ":"; })) return "";
  return fmt::format("{}[{}]", map.result, fmt::join(slices, ", "));
}

Html map_part(const ErrorMap& map) {
  const bool is_whole = map.compared == element_count(map.shape);
  const std::string box = box_text(map);
  const Html heading = tag("code", map.result + " " + list_text(map.shape)) +
                       fmt::format(", {}: {} of {}{} {} wrong",
                                   map.context.empty() ? "against the reference" : map.context,
                                   number(map.wrong), counted(map.compared, "element"),
                                   is_whole ? "" : " compared", map.wrong == 1 ? "is" : "are") +
                       (box.empty() ? Html() : ", within " + tag("code", box));
  Html rows;
  for (const WrongElement& element : map.first) {
    rows += tag("tr", cell(list_text(element.at)) + styled("td", "n fail", element.actual) +
                          number_cell(element.expected) +
                          number_cell(element.bound.empty() ? "exact" : "± " + element.bound));
  }
  return tag("h4", heading) +
         styled("div", "map",
                picture(map) + table({"element", "actual", "expected", "bound"}, rows, "values"));
}

Html excerpts(const std::vector<Excerpt>& tensors) {
  Html rows;
  for (const Excerpt& tensor : tensors) {
    const bool has_more = element_count(tensor.shape) > std::ssize(tensor.values);
    const std::string values =
        fmt::format("{}{}", fmt::join(tensor.values, "  "), has_more ? "  …" : "");
    rows += tag("tr", cell(tensor.name) + cell(tensor.dtype + " " + list_text(tensor.shape)) +
                          cell(values.empty() ? "empty" : values));
  }
  return table({"tensor", "type", "first values"}, rows, "excerpts");
}

}  // namespace

Html evidence_part(const Evidence& evidence) {
  Html html;
  for (const ErrorMap& map : evidence.maps) html += map_part(map);
  if (!evidence.note.empty()) html += remark(evidence.note);
  if (!evidence.tensors.empty()) html += folded("Inputs and outputs", excerpts(evidence.tensors));
  return html;
}

}  // namespace wavecheck::html
