// A report for the terminal.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace wavecheck {

/// What is about to be checked, and with which seed.
std::string heading_text(const Report& report);

/// Findings that differ only in their device are printed once.
std::string findings_text(const Report& report);

/// A line for each operator and device, then the verdict.
std::string summary_text(const Report& report);

/// Rows as aligned columns. The first `text_columns` are flush left, and the others flush right.
std::string table_text(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

}  // namespace wavecheck
