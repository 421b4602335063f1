// Plots of timed cases: a row for each, with its neighbours as dots on a logarithmic axis.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

constexpr std::size_t kMostPlotted = 30;

/// How many times dearer or cheaper. A ratio that is no positive number counts as level.
double steepness(const NeighbourCost& neighbour) {
  const double ratio = neighbour.ratio;
  return std::isnormal(ratio) && ratio > 0 ? std::max(ratio, 1 / ratio) : 1;
}

const NeighbourCost& steepest(const PassCost& cost) {
  return *std::ranges::max_element(cost.neighbours, {}, steepness);
}

std::string ratio_text(const NeighbourCost& neighbour) {
  return fmt::format("{:.1f}× {}", steepness(neighbour),
                     neighbour.ratio < 1 ? "cheaper" : "dearer");
}

std::string time_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} µs", seconds * 1e6)
                        : fmt::format("{:.2f} ms", seconds * 1e3);
}

std::string own_time(const PassCost& cost) {
  return cost.rounds.empty() ? "" : time_text(std::ranges::min(cost.rounds));
}

std::string subject_text(const PassCost& cost) {
  return fmt::format("{} pass of {}", cost.pass == Pass::forward ? "forward" : "backward",
                     cost.shape);
}

/// Places are shares of the width, so that a plot fits any screen and its text keeps its size.
class Axis {
 public:
  /// It reaches a little past the cliff, or past `steepest`, on both sides.
  explicit Axis(double steepest) : reach_(std::log2(std::max(steepest, 2 * kCliff)) * 1.15) {}

  [[nodiscard]] Html labels() const {
    const auto label = [&](double ratio, const std::string& text) {
      return tag("text", {{"x", place(ratio)}, {"y", "75%"}}, text);
    };
    return plot(label(1 / kCliff, fmt::format("÷{}", kCliff)) + label(1, "1") +
                label(kCliff, fmt::format("×{}", kCliff)));
  }

  [[nodiscard]] Html row(const std::vector<NeighbourCost>& neighbours) const {
    const auto rule = [&](double ratio, const char* look) {
      return tag("line",
                 {{"class", look}, {"x1", place(ratio)}, {"x2", place(ratio)}, {"y2", "100%"}}, {});
    };
    Html marks = rule(1 / kCliff, "limit") + rule(1, "") + rule(kCliff, "limit");
    for (const NeighbourCost& neighbour : neighbours) {
      const double steep = steepness(neighbour);
      const std::string x = place(neighbour.ratio < 1 ? 1 / steep : steep);
      const char* look = steep >= kCliff ? "over" : "under";
      marks += tag("line",
                   {{"class", look}, {"x1", "50%"}, {"x2", x}, {"y1", "50%"}, {"y2", "50%"}}, {}) +
               tag("circle", {{"class", look}, {"cx", x}, {"cy", "50%"}, {"r", "4.5"}},
                   tag("title", neighbour.change + ": " + ratio_text(neighbour)));
    }
    return plot(marks);
  }

 private:
  static Html plot(const Html& marks) { return styled("td", "plot", tag("svg", marks)); }
  [[nodiscard]] std::string place(double ratio) const {
    return fmt::format("{:.1f}%", 50 + 50 * std::log2(ratio) / reach_);
  }

  double reach_;  ///< In doublings.
};

Html ratio_cell(const NeighbourCost& neighbour) {
  return tag("td", {{"class", steepness(neighbour) >= kCliff ? "n fail" : "n"}},
             ratio_text(neighbour));
}

Html label_cell(const Html& label, const std::string& detail) {
  return styled("td", "prose", label + " " + tag("small", detail));
}

const char* source_text(bool modelled) {
  return modelled ? "Costs are modelled from the emulator's counts, and are not measured."
                  : "Costs are measured.";
}

const char* const kReading =
    "A dot is a neighbour's cost over the case's own, less what its work and layout excuse. Past a "
    "dashed line lies a cliff. ";

}  // namespace

Html cliff_part(const std::vector<PassCost>& costs) {
  Html html;
  for (const PassCost& cost : costs) {
    if (cost.neighbours.empty()) continue;
    const Axis axis(steepness(steepest(cost)));
    Html rows = tag("tr", label_cell("this case", own_time(cost)) + axis.labels() + cell({}));
    for (const NeighbourCost& neighbour : cost.neighbours) {
      rows += tag("tr", label_cell(neighbour.change, time_text(neighbour.seconds)) +
                            axis.row({neighbour}) + ratio_cell(neighbour));
    }
    html += tag("h4", "The " + subject_text(cost)) + styled("table", "costs", rows);
  }
  if (html.empty()) return html;
  return html + remark(Html(kReading) + source_text(costs.front().modelled));
}

Html timings_part(const Report& report) {
  struct Entry {
    const Result* result;
    const PassCost* cost;
    double steepness;
  };
  Html html;
  // A model's figures and a clock's are never set side by side.
  for (const bool modelled : {false, true}) {
    std::vector<Entry> entries;
    for (const Result& result : report.results) {
      for (const TimedCase& timed : result.timed) {
        for (const PassCost& cost : timed.costs) {
          if (cost.modelled == modelled && !cost.neighbours.empty())
            entries.push_back({&result, &cost, steepness(steepest(cost))});
        }
      }
    }
    if (entries.empty()) continue;
    std::ranges::stable_sort(entries, std::greater(), &Entry::steepness);
    html += remark(Html(kReading) + source_text(modelled) +
                   (entries.size() > kMostPlotted
                        ? fmt::format(" These are the {} steepest of the {} that the report keeps.",
                                      kMostPlotted, number(entries.size()))
                        : ""));
    entries.resize(std::min(entries.size(), kMostPlotted));
    const Axis axis(entries.front().steepness);
    Html rows = tag("tr", cell({}) + axis.labels() + number_cell("steepest"));
    for (const auto& [result, cost, steep] : entries) {
      const std::string detail =
          fmt::format("{}, {}, {}; steepest: {}", result->device, subject_text(*cost),
                      own_time(*cost), steepest(*cost).change);
      rows += tag("tr", label_cell(result->op, detail) + axis.row(cost->neighbours) +
                            ratio_cell(steepest(*cost)));
    }
    html += styled("table", "costs", rows);
  }
  return html;
}

}  // namespace wavecheck::html
