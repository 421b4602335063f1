#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

/// By their symbols, since a comma would end a name.
std::string function_records(const CoveredFile& file) {
  std::string places;
  std::string hits;
  int entered = 0;
  for (const CoveredFunction& function : file.functions) {
    const int hit = function.counts().reached > 0 ? 1 : 0;
    places += fmt::format("FN:{},{}\n", function.line, printable(function.symbol));
    hits += fmt::format("FNDA:{},{}\n", hit, printable(function.symbol));
    entered += hit;
  }
  return fmt::format("{}{}FNF:{}\nFNH:{}\n", places, hits, file.functions.size(), entered);
}

std::string line_records(const CoveredFile& file) {
  std::map<unsigned, std::vector<int>> hits_by_line;
  for (const CoveredFunction& function : file.functions) {
    for (const CoveredBlock& block : function.blocks) {
      for (const unsigned line : block.lines) hits_by_line[line].push_back(block.reached ? 1 : 0);
    }
  }
  std::string branch_records;
  std::string records;
  BlockCounts branches;
  int lines_hit = 0;
  for (const auto& [line, hits] : hits_by_line) {
    const int hit = std::ranges::max(hits);
    records += fmt::format("DA:{},{}\n", line, hit);
    lines_hit += hit;
    if (hits.size() == 1) continue;
    for (std::size_t i = 0; i < hits.size(); ++i) {
      branch_records +=
          fmt::format("BRDA:{},0,{},{}\n", line, i, hit == 0 ? "-" : std::to_string(hits[i]));
      branches += {static_cast<std::uint64_t>(hits[i]), 1};
    }
  }
  return fmt::format("{}BRF:{}\nBRH:{}\n{}LF:{}\nLH:{}\n", branch_records, branches.blocks,
                     branches.reached, records, hits_by_line.size(), lines_hit);
}

}  // namespace

std::string lcov_tracefile(const BlockCoverage& coverage) {
  std::string text;
  for (const CoveredFile& file : coverage.files) {
    text += fmt::format("TN:\nSF:{}\n{}{}end_of_record\n", printable(file.path),
                        function_records(file), line_records(file));
  }
  return text;
}

}  // namespace wavecheck
