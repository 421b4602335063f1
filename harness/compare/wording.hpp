// What the terminal's text and the Markdown say alike. All of it is plain text, not yet escaped.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "harness/compare/comparison.hpp"
#include "harness/report/text.hpp"

namespace wavecheck::wording {

using Row = std::vector<std::string>;

struct Table {
  std::string title;
  bool is_regression = false;
  std::size_t text_columns = 0;  ///< Those after them hold figures.
  std::vector<Row> rows = {};    ///< The first is the heading.
};

struct FailureSection {
  FailureGroup::Fate fate;
  std::string_view title;
  std::string_view tag;
};

inline constexpr std::array<FailureSection, 7> kFailureSections{{
    {FailureGroup::Fate::added, "New findings", "NEW"},
    {FailureGroup::Fate::worse, "Old findings that are far worse", "WORSE"},
    {FailureGroup::Fate::waived, "New findings that a waiver covers", "WAIVED"},
    {FailureGroup::Fate::fixed, "Fixed findings", "FIXED"},
    {FailureGroup::Fate::unchanged, "Unchanged findings", "SAME"},
    {FailureGroup::Fate::borderline, "Cliffs in one run alone, within the clock's noise", "NOISE"},
    {FailureGroup::Fate::unlisted, "Old findings in cases that the new run's release list lacks",
     "UNCHECKED"},
}};

/// "12 passed, 1 skipped".
std::string history(const FailureGroup& group);

/// Lost coverage, timings and stale waivers: those that have rows.
std::vector<Table> tables(const Comparison& comparison);

/// How many passes were timed and what came of them, or why none was.
std::string timing_summary(const Comparison& comparison);

/// REGRESSION, INCOMPLETE, UNDECIDED or PASS.
std::string verdict(const Comparison& comparison);
/// The counts behind it.
std::string tally(const Comparison& comparison);

}  // namespace wavecheck::wording
