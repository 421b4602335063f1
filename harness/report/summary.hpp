// summary.md, for the summary of a CI job.
#pragma once

#include <string>

#include "harness/report/report.hpp"

namespace wavecheck {

/// GitHub's Markdown. It stays short whatever the run found: each list shows what most needs a
/// look.
std::string summary_markdown(const Report& report);

}  // namespace wavecheck
