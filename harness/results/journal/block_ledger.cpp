#include "harness/results/journal/block_ledger.hpp"

#include <algorithm>

namespace wavecheck {

using emulator::BlockId;
using emulator::SourceBlock;
using emulator::SourceFunction;

void BlockLedger::add(const Blocks& line) {
  OnDevice& device = devices_[line.device];
  device.reached.insert(line.news.reached.begin(), line.news.reached.end());
  for (const SourceFunction& source : line.news.functions) {
    Function& function = functions_[{source.file, source.line, source.symbol}];
    function.name = source.name;
    function.is_kernel = source.is_kernel;
    for (const SourceBlock& block : source.blocks) {
      function.blocks.try_emplace(block.id, block.lines);
      device.loaded.insert(block.id);
    }
  }
}

Blocks BlockLedger::unknown_part(Blocks line) const {
  const auto found = devices_.find(line.device);
  if (found == devices_.end()) return line;
  const OnDevice& device = found->second;
  std::erase_if(line.news.reached, [&](BlockId id) { return device.reached.contains(id); });
  std::erase_if(line.news.functions, [&](const SourceFunction& function) {
    return std::ranges::all_of(function.blocks, [&](const SourceBlock& block) {
      return device.loaded.contains(block.id);
    });
  });
  return line;
}

BlockCoverage BlockLedger::coverage() const {
  BlockCoverage coverage;
  std::set<BlockId> reached;
  for (const auto& [name, device] : devices_) {
    BlockCounts& counts = coverage.devices[name];
    for (const BlockId id : device.loaded) counts += {device.reached.count(id), 1};
    reached.insert(device.reached.begin(), device.reached.end());
  }
  for (const auto& [key, function] : functions_) {
    const auto& [file, line, symbol] = key;
    if (coverage.files.empty() || coverage.files.back().path != file)
      coverage.files.push_back({file});
    CoveredFunction covered{symbol, function.name, line, function.is_kernel};
    for (const auto& [id, lines] : function.blocks)
      covered.blocks.push_back({lines, reached.contains(id)});
    std::ranges::stable_sort(covered.blocks, {}, &CoveredBlock::lines);
    coverage.files.back().functions.push_back(std::move(covered));
  }
  return coverage;
}

}  // namespace wavecheck
