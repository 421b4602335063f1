#pragma once

#include <vector>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Stops any access that leaves its allocation or variable by as much as a byte, touches freed
/// memory or writes a constant. The host's safety rests on it, so it is always the first observer.
class BoundsChecker final : public Observer {
 public:
  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }
  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override;
};

}  // namespace wavecheck::emulator
