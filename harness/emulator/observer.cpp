#include "harness/emulator/observer.hpp"

#include <algorithm>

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

void Observers::narrow_to(const Launch& launch) {
  for (Observer* observer : all_) {
    if (observer->watches(launch)) continue;
    for (auto& listeners : by_event_) std::erase(listeners, observer);
  }
}

Fault::Fault(std::string kind, std::string what, const Wave& wave, std::uint32_t site, int lane,
             std::optional<MemoryPosition> memory)
    : diagnostic_{.kind = std::move(kind),
                  .what = std::move(what),
                  .kernel = wave.launch->program.name,
                  .source = wave.launch->program.sites[site],
                  .thread = ThreadPosition{wave.block, wave.index, lane},
                  .memory = std::move(memory)} {}

bool may_write(const Wave& wave, const Region& region) {
  const Program& program = wave.launch->program;
  return program.writes_elsewhere || std::ranges::any_of(program.outputs, [&](Reg output) {
           return region.in_window(wave[output].scalar<std::uint64_t>());
         });
}

bool is_new_warning(const Wave& wave, std::string_view kind, std::uint32_t site) {
  auto& warned = wave.launch->warned;
  if (std::ranges::count(warned, std::pair(site, kind)) != 0) return false;
  warned.emplace_back(site, kind);
  return true;
}

void warn(const Launch& launch, const Diagnostic& warning) {
  for (Observer* observer : launch.observers.all()) observer->on_warning(warning);
}

}  // namespace wavecheck::emulator
