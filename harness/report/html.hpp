// report.html: one page that needs no network and no script. docs/report-page.md describes it.
#pragma once

#include <string>

#include "harness/report/report.hpp"

namespace wavecheck {

std::string report_html(const Report& report);

}  // namespace wavecheck
