// Block coverage as an lcov tracefile, for genhtml and CI services.
#pragma once

#include <string>

#include "harness/report/block_coverage.hpp"

namespace wavecheck {

/// Every count is 0 or 1. A line is hit if any block on it was reached, and the blocks of a line
/// that has several are its branches.
std::string lcov_tracefile(const BlockCoverage& coverage);

}  // namespace wavecheck
