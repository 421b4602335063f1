// Notes which basic blocks of the lowered kernels run. Unlike a BlockCounter it needs no probes in
// the source, so it may come and go.
#pragma once

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "harness/base/hash.hpp"
#include "harness/devices/launch_recording.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::devices {

/// It watches the device for as long as it lives.
class ReachObserver final : public emulator::Observer {
 public:
  ReachedBlocks take() { return std::move(reached_); }

  [[nodiscard]] std::vector<emulator::Event> events() const override {
    return {emulator::Event::kBasicBlock};
  }

  void on_launch_begin(const emulator::Launch& launch) override {
    visited_.assign(launch.program.blocks.size(), 0);
    kernel_ = hash_text(launch.program.name);
  }

  void on_basic_block(const emulator::Wave& wave, const emulator::BasicBlock& block) override {
    if (std::exchange(visited_[wave.position], 1) != 0) return;
    const auto [entry, is_new] = reached_.try_emplace(wavecheck::mix(kernel_, wave.position));
    const auto& sites = wave.launch->program.sites;
    const std::uint32_t site = block.ops.empty() ? block.site : block.ops.front().site;
    if (is_new && site < sites.size() && sites[site].line != 0)
      entry->second = fmt::format("{}:{}", sites[site].file, sites[site].line);
  }

 private:
  std::uint64_t kernel_ = 0;
  std::vector<std::uint8_t> visited_;  ///< For each basic block of the running kernel.
  ReachedBlocks reached_;
  emulator::Attachment attachment_{*this};
};

}  // namespace wavecheck::devices
