// Holds kernels to the memory of the device that they run on.
#pragma once

#include <vector>

#include "harness/emulator/runtime/machine.hpp"

namespace wavecheck::emulator {

/// Watches one piece of work, right after the checker of bounds. It is no ordinary checker, since
/// it is needed only while the second device is in use, and then whichever others run.
class ReachChecker final : public Observer {
 public:
  ReachChecker(Machine& machine, int ordinal);
  ~ReachChecker() override;

  [[nodiscard]] std::vector<Event> events() const override { return {Event::kMemory}; }
  std::optional<Span> quiet_span(const Wave& /*wave*/, const Op& /*op*/,
                                 const MemoryAccess& /*access*/) override {
    return kEverywhere;
  }
  void on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) override;

 private:
  Machine& machine_;
  int ordinal_;
};

}  // namespace wavecheck::emulator
