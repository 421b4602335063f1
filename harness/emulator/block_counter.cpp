#include "harness/emulator/block_counter.hpp"

#include <algorithm>
#include <utility>

#include "harness/emulator/runtime/machine.hpp"

namespace wavecheck::emulator {

bool has_device_code() {
  return !Locked()->registry.modules().empty();
}

BlockCounter::BlockCounter() {
  Locked()->registry.probe_modules();
}

BlockNews BlockCounter::take_news() {
  const Locked device;
  BlockNews news;
  for (const auto& [number, module] : device->registry.modules()) {
    if (!told_modules_.insert(number).second) continue;
    try {
      const std::vector<SourceFunction>& functions = module->source_functions();
      news.functions.insert(news.functions.end(), functions.begin(), functions.end());
    } catch (const ModuleError&) {
      continue;  // None of its kernels can run, and launching one reports why.
    }
  }
  for (const BlockId block : reached_) {
    if (told_.insert(block).second) news.reached.push_back(block);
  }
  forget();
  std::ranges::sort(news.reached);
  return news;
}

void BlockCounter::on_launch_begin(const Launch& launch) {
  visited_.assign(launch.program.blocks.size(), 0);
}

void BlockCounter::on_basic_block(const Wave& wave, const BasicBlock& block) {
  if (std::exchange(visited_[wave.position], 1) != 0) return;
  for (const BlockId each : block.source_blocks) {
    if (!told_.contains(each)) reached_.insert(each);
  }
}

}  // namespace wavecheck::emulator
