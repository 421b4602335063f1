#include "harness/emulator/emulator.hpp"

#include <stdexcept>
#include <utility>

#include "harness/base/host_memory.hpp"
#include "harness/emulator/calls.hpp"
#include "harness/emulator/lowering/globals.hpp"
#include "harness/emulator/runtime/api.hpp"
#include "harness/emulator/runtime/graphs.hpp"

namespace wavecheck::emulator {
namespace {

Allocation& live_allocation(const Locked& device, const void* pointer) {
  Allocation* found = device->allocation_at(pointer);
  if (found == nullptr) throw std::invalid_argument("not the start of a live device allocation");
  return *found;
}

}  // namespace

void configure(const Config& config) {
  const Profile* target = find_profile(config.target);
  if (target == nullptr && !config.target.empty()) {
    throw std::invalid_argument("no emulated target is called " + config.target);
  }
  const RuntimeProfile* runtime = find_runtime_profile(config.runtime);
  if (runtime == nullptr) {
    throw std::invalid_argument("no runtime profile is called " + config.runtime);
  }
  const Locked device;
  device->config = config;
  device->target = target;
  device->runtime = runtime;
  device->attach_checkers();
}

void reset() {
  const Locked device;
  // Work that was only queued must not run, but frees that were queued have to.
  device->fault_kind = "reset";
  const OutsideCall outside;
  device->streams.run_all();
  abandon_captures();
  device->fault_kind.reset();
  device->diagnostic.reset();
  device->refusal.clear();
  device->launches.clear();
  thread_errors = {};
  for (Allocation* allocation : device->memory.live()) allocation->incomplete = false;
}

void begin_call(void* stream, bool concurrent) {
  const Locked device;
  Stream* found = find_stream(machine(), static_cast<hipStream_t>(stream));
  if (found == nullptr) throw std::invalid_argument("not a live stream");
  device->misled_host = false;
  device->streams.begin_call(*found, concurrent);
}

bool misled_host() {
  return Locked()->misled_host;
}

void end_call() {
  const Locked device;
  if (Stream* stream = device->streams.end_call()) {
    device->submit(*stream, "the end of the call", [] {
      for (Observer* observer : machine().observers.all()) observer->on_call_end();
    });
  }
}

OutsideCall::OutsideCall() {
  Locked()->streams.step_outside_call();
}

OutsideCall::~OutsideCall() {
  Locked()->streams.step_back();
}

std::optional<Diagnostic> take_diagnostic() {
  return std::exchange(Locked()->diagnostic, std::nullopt);
}

std::string last_refusal() {
  return Locked()->refusal;
}

std::vector<LaunchRecord> launches() {
  return Locked()->launches;
}

std::vector<std::string> take_registered_kernels() {
  std::vector<std::string> names = Locked()->registry.take_new_kernels();
  for (std::string& name : names) name = short_name(name);
  return names;
}

void label_allocation(const void* allocation, std::string label) {
  if (allocation != nullptr) live_allocation(Locked(), allocation).label = std::move(label);
}

void describe_allocation(const void* allocation, TensorView tensor) {
  if (allocation == nullptr) return;
  const Locked device;
  Allocation& described = live_allocation(device, allocation);
  described.tensor = std::move(tensor);
  for (Observer* observer : device->observers.all()) observer->on_describe(described);
}

void set_filler(const void* allocation, Filler fill) {
  const Locked device;
  if (allocation != nullptr)
    device->memory.make_lazy(live_allocation(device, allocation), std::move(fill));
}

std::vector<WrittenRange> written_ranges(const void* allocation) {
  if (allocation == nullptr) return {};
  const Locked device;
  const auto& lazy = live_allocation(device, allocation).lazy;
  return lazy ? lazy->stores() : std::vector<WrittenRange>();
}

std::size_t used_bytes() {
  return Locked()->memory.resident_bytes();
}

std::size_t free_bytes() {
  return available_host_bytes();
}

Attachment::Attachment(Observer& observer) : observer_(observer) {
  Locked()->observers.add(observer_);
}

Attachment::~Attachment() {
  Locked()->observers.remove(observer_);
}

}  // namespace wavecheck::emulator
