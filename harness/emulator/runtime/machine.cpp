#include "harness/emulator/runtime/machine.hpp"

#include <utility>

#include "harness/base/names.hpp"
#include "harness/emulator/element_map.hpp"
#include "harness/emulator/runtime/reach.hpp"

namespace wavecheck::emulator {
namespace {

/// An allocator that does not know the type describes its memory so. Such "elements" would mislead,
/// and the offset says as much.
bool is_plain_bytes(const TensorView& tensor, std::size_t size) {
  return tensor.element_bytes == 1 && tensor.shape == std::vector{static_cast<std::int64_t>(size)};
}

/// Of several allocations with one label and size, the newest is that of the running call.
void name_element(const GlobalMemory& memory, MemoryPosition& position) {
  std::uint64_t newest = 0;
  for (const Allocation* each : memory.live()) {
    if (!each->tensor || each->label != position.label || each->size != position.size ||
        each->serial < newest)
      continue;
    newest = each->serial;
    position.element = is_plain_bytes(*each->tensor, each->size)
                           ? ""
                           : ElementMap(*each->tensor).place(position.label, position.offset);
  }
}

}  // namespace

const Profile& Machine::profile() {
  if (target == nullptr && !registry.modules().empty()) {
    try {
      target = find_profile(registry.modules().begin()->second->target());
    } catch (const ModuleError&) {
      // Launching one of its kernels will report it. A query gets the default below.
      target = nullptr;
    }
  }
  return target != nullptr ? *target : default_profile();
}

void Machine::attach_checkers() {
  std::vector<std::string> wanted;
  for (const CheckerEntry& entry : checkers()) {
    if (!config.only_bounds || contains(config.kept_checkers, entry.name))
      wanted.push_back(entry.name);
  }
  if (wanted == checker_names) return;
  checker_names = std::move(wanted);
  for (const auto& checker : other_checkers) observers.remove(*checker);
  other_checkers.clear();
  for (const CheckerEntry& entry : checkers()) {
    if (!contains(checker_names, entry.name)) continue;
    observers.add(*other_checkers.emplace_back(entry.make(config)));
  }
}

void Machine::fail(Diagnostic failure) {
  if (fault_kind) return;
  if (failure.memory) name_element(memory, *failure.memory);
  fault_kind = failure.kind;
  diagnostic = std::move(failure);
}

void Machine::submit(Stream& stream, std::string_view name, std::function<void()> work) {
  streams.submit(stream, name,
                 [this, on = stream.ordinal, work = std::move(work)](const Work& told) {
                   if (fault_kind) return;
                   std::optional<ReachChecker> reach;
                   if (on != 0 || !on_second_device.empty()) reach.emplace(*this, on);
                   try {
                     for (Observer* observer : observers.all()) observer->on_work_begin(told);
                     work();
                   } catch (const Fault& fault) {
                     fail(fault.diagnostic());
                   }
                 });
}

void Machine::free(Allocation& allocation) {
  for (Observer* observer : observers.all()) observer->on_free(allocation);
  on_second_device.erase(allocation.serial);
  memory.free(allocation);
}

Allocation* Machine::allocation_at(const void* pointer) const {
  Allocation* found = memory.find(pointer);
  return found != nullptr && !found->freed && found->data == pointer ? found : nullptr;
}

Machine& machine() {
  static auto* const device = new Machine();  // NOLINT(*-owning-memory)
  return *device;
}

}  // namespace wavecheck::emulator
