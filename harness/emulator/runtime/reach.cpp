#include "harness/emulator/runtime/reach.hpp"

#include <fmt/format.h>

#include <utility>

#include "harness/emulator/checkers/wording.hpp"
#include "harness/emulator/ordinals.hpp"

namespace wavecheck::emulator {

int& current_ordinal() {
  thread_local int ordinal = 0;
  return ordinal;
}

int ordinal_of(const void* pointer) {
  const Locked device;
  const Allocation* found = device->memory.find(pointer);
  return found == nullptr ? 0 : device->ordinal_of(*found);
}

ReachChecker::ReachChecker(Machine& machine, int ordinal) : machine_(machine), ordinal_(ordinal) {
  const Observers others = std::exchange(machine.observers, {});
  for (Observer* observer : others.all()) {
    machine.observers.add(*observer);
    if (observer == machine.bounds_checker.get()) machine.observers.add(*this);
  }
}

ReachChecker::~ReachChecker() {
  machine_.observers.remove(*this);
}

void ReachChecker::on_memory(const Wave& wave, const Op& op, const MemoryAccess& access) {
  if (access.region->space != Space::kGlobal) return;
  const auto& allocation = static_cast<const Allocation&>(*access.region);
  if (allocation.owner != Owner::kDevice || allocation.host_can_read) return;
  const int owner = machine_.ordinal_of(allocation);
  if (owner == ordinal_) return;
  throw Fault("wrong-device",
              fmt::format("a kernel on device {} uses {}, which is on device {}", ordinal_,
                          name_of(allocation), owner),
              wave, op.site, first_lane(access.lanes));
}

}  // namespace wavecheck::emulator
