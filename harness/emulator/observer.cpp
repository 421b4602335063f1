#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

void Observers::add(Observer& observer) {
  all_.push_back(&observer);
  for (const Event event : observer.events()) {
    by_event_[static_cast<std::size_t>(event)].push_back(&observer);
  }
}

void Observers::remove(Observer& observer) {
  std::erase(all_, &observer);
  for (auto& listeners : by_event_) std::erase(listeners, &observer);
}

Fault::Fault(std::string kind, std::string what, const Wave& wave, std::uint32_t site, int lane,
             std::optional<MemoryPosition> memory)
    : diagnostic_{.kind = std::move(kind),
                  .what = std::move(what),
                  .kernel = wave.launch->program.name,
                  .source = wave.launch->program.sites[site],
                  .thread = ThreadPosition{wave.block, wave.index, lane},
                  .memory = std::move(memory)} {}

}  // namespace wavecheck::emulator
