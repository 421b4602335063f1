// A report for the terminal.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace wavecheck {

/// "1 case", "2 cases".
std::string counted(std::uint64_t count, std::string_view noun);

/// At most `most` bytes of `text`, ending on a whole character, and a mark if that is not all.
std::string clipped(std::string_view text, std::size_t most);

/// Whether two findings differ only in their device.
bool is_twin(const Finding& a, const Finding& b);

/// It ends with a blank line.
std::string finding_text(const Report& report, const Finding& finding,
                         const std::vector<std::string>& other_devices);

/// A line, or nothing for an idle waiver.
std::string waiver_text(const WaiverUse& use);

/// PASS, FAIL or INCOMPLETE, and the counts.
std::string verdict_line(const Report& report);

/// What is about to be checked, and with which seed.
std::string heading_text(const Report& report);

/// Findings that differ only in their device are printed once.
std::string findings_text(const Report& report);

/// A line for each operator and device, then the verdict.
std::string summary_text(const Report& report);

/// Rows as aligned columns. The first `text_columns` are flush left, and the others flush right.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

}  // namespace wavecheck
