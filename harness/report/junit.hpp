// junit.xml, for the test pages of Jenkins, GitLab and the like. docs/reports.md describes it.
#pragma once

#include <string>

#include "harness/report/report.hpp"

namespace wavecheck {

/// A suite for each operator and device, with a test case for each property.
std::string junit_xml(const Report& report);

}  // namespace wavecheck
