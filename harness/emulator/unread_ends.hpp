#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Follows the long inputs that are described while it lives, until something might read the last
/// element: any block of a launch, whether it runs or not, or a copy or host work on any part.
class UnreadEnds final : public Observer {
 public:
  /// Where each that is left starts, by its label. No work may be queued.
  [[nodiscard]] std::map<std::string, const std::byte*> inputs() const;

  [[nodiscard]] std::vector<Event> events() const override { return {Event::kBasicBlock}; }
  void on_describe(const Region& region) override;
  void on_free(const Region& region) override { drop(region); }
  void on_transfer(const Region& region, AccessKind /*kind*/, std::uint64_t /*offset*/,
                   std::uint64_t /*size*/) override {
    drop(region);
  }
  void on_launch_begin(const Launch& /*launch*/) override { is_new_launch_ = true; }
  void on_basic_block(const Wave& wave, const BasicBlock& block) override;

 private:
  struct Input {
    const Region* region = nullptr;
    std::uint64_t end_bytes = 0;  ///< From its last element to the end of the region.
  };

  void drop(const Region& region);

  std::map<std::string, Input> unread_;  ///< By label.
  bool is_new_launch_ = false;
  Attachment attachment_{*this};
};

}  // namespace wavecheck::emulator
