// The process's emulated devices, which share all but their streams and the reach of their kernels.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/emulator/checkers/checker.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/execution/executor.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/emulator/runtime/registry.hpp"
#include "harness/emulator/runtime/streams.hpp"

namespace wavecheck::emulator {

struct Machine {
  Machine() {
    observers.add(*bounds_checker);
    attach_checkers();
  }

  /// Held through every call of the API. Recursive, because a host function may call it too.
  std::recursive_mutex mutex;

  Config config;
  const Profile* target = nullptr;  ///< Null until it is configured or `profile` is asked for.
  const RuntimeProfile* runtime = &runtime_profiles().front();

  GlobalMemory memory;
  std::set<std::uint64_t> on_second_device;  ///< The serials of its live allocations.
  Registry registry;
  Streams streams;
  std::map<const void*, std::unique_ptr<StreamEvent>> events;  ///< By their handles.
  std::unique_ptr<Observer> bounds_checker = make_bounds_checker();
  std::vector<std::unique_ptr<Observer>> other_checkers;
  std::vector<std::string> checker_names;  ///< Of those.
  Observers observers;
  Workspace workspace;

  std::optional<std::string> fault_kind;  ///< While it is set, no work runs.
  std::optional<Diagnostic> diagnostic;
  std::string refusal;
  bool misled_host = false;  ///< See calls.hpp.
  std::vector<LaunchRecord> launches;

  const Profile& profile();

  /// Makes or drops the checkers, as `config` asks. A new one knows no earlier allocation.
  void attach_checkers();

  /// Stops the device, and keeps the diagnostic, with its element named, if it is the first.
  void fail(Diagnostic failure);

  /// Queues work, which is skipped if the device has stopped by then. It may throw Fault.
  void submit(Stream& stream, std::string_view name, std::function<void()> work);

  /// Runs a launch, in full or as a sample of its blocks, and says which in `record`. Throws Fault.
  void run_launch(Dispatch& dispatch, bool sampled, LaunchRecord& record);

  void free(Allocation& allocation);

  [[nodiscard]] int ordinal_of(const Allocation& allocation) const {
    return on_second_device.contains(allocation.serial) ? 1 : 0;
  }

  /// The live allocation that starts at `pointer`, or null.
  [[nodiscard]] Allocation* allocation_at(const void* pointer) const;
};

/// It is never destroyed: other objects' destructors may free device memory as the process exits.
Machine& machine();

/// The machine, locked for as long as this lives.
class Locked {
 public:
  Machine* operator->() const { return &machine(); }

 private:
  std::scoped_lock<std::recursive_mutex> lock_{machine().mutex};
};

}  // namespace wavecheck::emulator
