// The parts of report.html. One that has nothing to show is empty.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/base/text.hpp"
#include "harness/results/report/html/builder.hpp"
#include "harness/results/report/listings.hpp"
#include "harness/results/report/report.hpp"
#include "harness/results/report/table.hpp"

namespace wavecheck::html {

struct ListedFindings {
  Html html;
  /// For each of the report's findings, the id of the element that shows it. Empty if none does.
  std::vector<std::string> ids;
};

ListedFindings findings_part(const Report& report);
Html warnings_part(const Report& report);
Html matrix_part(const Report& report, const std::vector<std::string>& finding_ids);
Html coverage_part(const Report& report);
Html thresholds_part(const Report& report);
Html blocks_part(const Report& report);
Html timings_part(const Report& report);
Html waivers_part(const Report& report);
Html build_part(const Report& report);

// Within a finding.
Html evidence_part(const Evidence& evidence);
Html cliff_part(const std::vector<PassCost>& costs);

// What the parts share.

/// Users' text is cut here, on a line of its own or in a table's cell. report.json has all of it.
inline constexpr std::size_t kLongestLine = 300;

/// "12,345".
std::string number(std::uint64_t count);
/// "1 case", "12,345 cases".
std::string counted(std::uint64_t count, std::string_view noun);
/// The first few, and how many more there are.
std::string listed(const std::vector<std::string>& items, std::string_view separator = ", ");

Html cell(const Html& content);
Html number_cell(const Html& content);
/// It scrolls sideways where it does not fit. `rows` are tr elements.
Html table(const std::vector<std::string>& headings, const Html& rows, Fixed classes = "");
/// Its first `most` rows. Empty if it has none.
Html table(const Table& plain, std::size_t most);
/// Says that `count` more are in report.json, unless there are none.
Html left_to_json(std::size_t count, std::string_view noun);
/// A term and its description, for a dl. Empty if the description is.
Html fact(const Html& term, const Html& description);
/// A command to be copied.
Html command(const std::string& line);
/// Closed until its summary is clicked.
Html folded(const Html& summary, const Html& content);
Html remark(const Html& text);

}  // namespace wavecheck::html
