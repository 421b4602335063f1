// report.json. docs/findings.md lists its keys.
#pragma once

#include <string>

#include "harness/report/report.hpp"

namespace wavecheck {

/// Keys may be added under one format. Raise it when one goes or changes its meaning.
inline constexpr int kReportFormat = 1;

std::string report_json(const Report& report);

/// This release of wavecheck.
std::string version();

}  // namespace wavecheck
