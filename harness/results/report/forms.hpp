// The files that a report is written as. docs/reference/reports.md describes them.
#pragma once

#include <string>

#include "harness/results/report/report.hpp"

namespace wavecheck {

/// Keys may be added under one format. Raise it when one goes or changes its meaning.
inline constexpr int kReportFormat = 1;

std::string report_json(const Report& report);

/// A suite for each operator and device, with a test case for each property.
std::string junit_xml(const Report& report);

/// GitHub's Markdown. It stays short whatever the run found: each list shows what most needs a
/// look.
std::string summary_markdown(const Report& report);

/// One finding in GitHub's Markdown, for readers who do not know wavecheck. It names no host.
/// `script`, unless it is empty, repeats the call with PyTorch alone.
std::string bug_report(const Report& report, const Finding& finding, const std::string& script);

/// One page that needs no network and no script.
std::string report_html(const Report& report);

/// Every count is 0 or 1. A line is hit if any block on it was reached, and the blocks of a line
/// that has several are its branches.
std::string lcov_tracefile(const BlockCoverage& coverage);

}  // namespace wavecheck
