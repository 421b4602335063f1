// A comparison, for people.
#pragma once

#include <string>

#include "harness/results/compare/comparison.hpp"

namespace wavecheck {

/// For the terminal. It lists every regression, and the first few of all else.
std::string comparison_text(const RunComparison& comparison);

/// A pull request's test plan and result, well within the 65,536 characters that GitHub takes.
/// `command` is the one that made the comparison.
std::string comparison_markdown(const RunComparison& comparison, const std::string& command);

}  // namespace wavecheck
