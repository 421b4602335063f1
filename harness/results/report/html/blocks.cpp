// Which blocks of the kernels' source the cases reached.
#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"
#include "harness/results/report/own_files.hpp"

namespace wavecheck::html {
namespace {

constexpr std::size_t kMostFiles = 200;
constexpr std::size_t kMostFunctions = 30;

/// The lines, which open to show the functions that they were not reached in.
Html gaps(const CoveredFile& file) {
  Html functions;
  std::size_t count = 0;
  for (const CoveredFunction& function : file.functions) {
    const std::string lines = lines_text(function.unreached_lines());
    if (lines.empty() || ++count > kMostFunctions) continue;
    functions += tag("div", tag("code", clipped(function.name, kLongestLine)) + " " +
                                clipped(lines, kLongestLine));
  }
  if (count == 0) return {};
  if (count > kMostFunctions)
    functions += "and " + counted(count - kMostFunctions, "more function");
  return folded(clipped(lines_text(file.unreached_lines()), kLongestLine), functions);
}

Html file_row(const CoveredFile& file) {
  const BlockCounts counts = file.counts();
  return tag("tr", cell(clipped(file.path, kLongestLine)) + number_cell(number(counts.reached)) +
                       number_cell(number(counts.blocks)) + number_cell(counts.percent()) +
                       styled("td", "prose", gaps(file)));
}

}  // namespace

Html blocks_part(const Report& report) {
  if (!report.block_coverage) return {};
  const BlockCoverage& coverage = *report.block_coverage;
  Html html = tag("p", "Block coverage: " + coverage.headline() + ".");
  if (coverage.files.empty()) return html;
  if (const std::vector<std::string> names = coverage.unlaunched_kernels(); !names.empty())
    html += tag("p", counted(names.size(), "kernel") + " never launched: " + listed(names, "; "));
  std::vector<const CoveredFile*> files = coverage.files_by_gap();
  files.resize(std::min(files.size(), kMostFiles));
  Html rows;
  for (const CoveredFile* file : files) rows += file_row(*file);
  return html + table({"file", "reached", "blocks", "share", "lines of unreached blocks"}, rows) +
         remark("Each instance of a template has blocks of its own. " + file_link(kCoverageFile) +
                " has every file and line, for genhtml.");
}

}  // namespace wavecheck::html
