#include "harness/results/report/block_coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

constexpr const char* kNoKernel = "no kernel's source was loaded on an emulated device";

template <typename Part>
BlockCounts sum_of(const std::vector<Part>& parts) {
  BlockCounts sum;
  for (const Part& part : parts) sum += part.counts();
  return sum;
}

}  // namespace

BlockCounts& BlockCounts::operator+=(const BlockCounts& other) {
  reached += other.reached;
  blocks += other.blocks;
  return *this;
}

std::string BlockCounts::percent() const {
  const std::uint64_t tenths = blocks == 0 ? 0 : 1000 * reached / blocks;
  return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::string BlockCounts::text() const {
  return fmt::format("{} of {} block{} ({})", reached, blocks, blocks == 1 ? "" : "s", percent());
}

BlockCounts CoveredFunction::counts() const {
  const auto reached = std::ranges::count_if(blocks, &CoveredBlock::reached);
  return {static_cast<std::uint64_t>(reached), blocks.size()};
}

std::set<unsigned> CoveredFunction::unreached_lines() const {
  std::set<unsigned> lines;
  for (const CoveredBlock& block : blocks) {
    if (!block.reached) lines.insert(block.lines.begin(), block.lines.end());
  }
  return lines;
}

BlockCounts CoveredFile::counts() const {
  return sum_of(functions);
}

std::set<unsigned> CoveredFile::unreached_lines() const {
  std::set<unsigned> lines;
  for (const CoveredFunction& function : functions) lines.merge(function.unreached_lines());
  return lines;
}

BlockCounts BlockCoverage::counts() const {
  return sum_of(files);
}

std::vector<const CoveredFile*> BlockCoverage::files_by_gap() const {
  std::multimap<std::uint64_t, const CoveredFile*, std::greater<>> by_gap;
  for (const CoveredFile& file : files) {
    const auto [reached, blocks] = file.counts();
    by_gap.emplace(blocks - reached, &file);
  }
  std::vector<const CoveredFile*> sorted;
  sorted.reserve(by_gap.size());
  for (const auto& [gap, file] : by_gap) sorted.push_back(file);
  return sorted;
}

std::vector<std::string> BlockCoverage::unlaunched_kernels() const {
  std::vector<std::string> names;
  for (const CoveredFile& file : files) {
    for (const CoveredFunction& function : file.functions) {
      if (function.is_kernel && function.counts().reached == 0) names.push_back(function.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string BlockCoverage::headline() const {
  if (files.empty()) return kNoKernel;
  std::vector<std::string> each;
  each.reserve(devices.size());
  for (const auto& [device, own] : devices) each.push_back(own.percent() + " on " + device);
  const std::string whole = counts().text() + " reached";
  return each.size() > 1 ? fmt::format("{}; {}", whole, fmt::join(each, ", ")) : whole;
}

std::string BlockCoverage::shortfall() const {
  if (!least_percent) return {};
  const BlockCounts all = counts();
  if (all.blocks == 0) return fmt::format("there is no coverage to judge: {}", kNoKernel);
  if (static_cast<double>(100 * all.reached) / static_cast<double>(all.blocks) >= *least_percent)
    return {};
  return fmt::format("the cases reached {}, and --coverage-at-least is {:g}", all.text(),
                     *least_percent);
}

std::string lines_text(const std::set<unsigned>& lines) {
  std::vector<std::string> ranges;
  unsigned first = 0;
  for (const unsigned line : lines) {
    if (!lines.contains(line - 1)) first = line;
    if (lines.contains(line + 1)) continue;
    ranges.push_back(first == line ? std::to_string(line) : fmt::format("{}-{}", first, line));
  }
  return joined(ranges, ", ");
}

}  // namespace wavecheck
