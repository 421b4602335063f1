// Notes which blocks of their source the kernels reach.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "harness/base/source_blocks.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Whether any module is loaded.
bool has_device_code();

/// It watches the device for as long as it lives.
class BlockCounter final : public Observer {
 public:
  /// Kernels are prepared for counting at their first use, so the first counter must come before
  /// any. Throws std::logic_error if it does not.
  BlockCounter();

  /// Drops what has been reached since the last news.
  void forget() { reached_.clear(); }
  /// The functions and the reached blocks that no earlier news had.
  BlockNews take_news();

  [[nodiscard]] std::vector<Event> events() const override { return {Event::kBasicBlock}; }
  void on_launch_begin(const Launch& launch) override;
  void on_basic_block(const Wave& wave, const BasicBlock& block) override;

 private:
  std::vector<std::uint8_t> visited_;  ///< For each basic block of the running program.
  std::unordered_set<BlockId> reached_;
  std::unordered_set<BlockId> told_;
  std::unordered_set<std::uint64_t> told_modules_;
  Attachment attachment_{*this};
};

}  // namespace wavecheck::emulator
