// A report for the terminal.
#pragma once

#include <string>
#include <vector>

#include "harness/results/report/report.hpp"

namespace wavecheck {

/// It ends with a blank line.
std::string finding_text(const Report& report, const Finding& finding,
                         const std::vector<std::string>& other_devices);

/// It ends with a blank line too.
std::string warning_text(const WarningCause& warning);

/// A line, or nothing for an idle waiver.
std::string waiver_text(const WaiverUse& use);

/// PASS, FAIL or INCOMPLETE, and the counts.
std::string verdict_line(const Report& report);

/// What is about to be checked, and with which seed.
std::string heading_text(const Report& report);

/// Findings that differ only in their device are printed once.
std::string findings_text(const Report& report);

/// One for each cause.
std::string warnings_text(const Report& report);

/// A line for each operator and device, then the verdict.
std::string summary_text(const Report& report);

}  // namespace wavecheck
