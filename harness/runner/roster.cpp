#include "harness/runner/roster.hpp"

#include <fmt/format.h>

#include <future>

#include "harness/base/names.hpp"
#include "harness/devices/catalog.hpp"

namespace wavecheck {
namespace {

/// In full, but a GPU that has no number keeps none.
std::vector<std::string> device_names(const Installation& installation, const RunOptions& options) {
  const bool is_default = options.devices.empty();
  std::vector<std::string> names;
  for (const Setup& setup : installation.on_devices({options.target}, options.devices)) {
    const DeviceName device = parse_device(setup.device);
    const bool is_all = device.is_gpu() && (is_default || setup.device == device.backend);
    const std::string name = is_all ? device.backend : device.text();
    add_once(names, name);
  }
  return names;
}

bool is_emulated(const std::string& device) {
  return parse_device(device).backend == "emu";
}

}  // namespace

Roster::Roster(const Installation& installation, const RunOptions& options,
               const std::vector<std::string>& wanted)
    : crews_(options.jobs) {
  const std::vector<std::string> names = device_names(installation, options);
  if (options.coverage && std::ranges::none_of(names, is_emulated)) {
    throw UsageError(fmt::format(
        "coverage is measured on emulated devices, and this run is on {}; add --device emu:gfx942",
        fmt::join(names, ", ")));
  }
  std::vector<Setup> setups;
  for (const std::string& name : names) {
    for (const std::string& member : members_[name] = installation.members_of(name))
      setups.push_back({options.target, member, options.limits, options.runtime,
                        options.racy_kernels, options.fails_on_warnings});
  }
  setups = installation.prepare(setups);
  for (auto& crew : crews_) {
    for (const Setup& setup : setups)
      crew.try_emplace(setup.device, installation, setup, options.timeout, wanted,
                       options.warm_timeout);
  }
  for_each([&](Worker& worker) {
    if (options.coverage && is_emulated(worker.setup().device)) worker.count_blocks();
  });
  for (const Setup& setup : setups) {
    if (is_emulated(setup.device))
      scouts_.try_emplace(setup.device, installation, setup, options.timeout, wanted,
                          options.warm_timeout);
  }

  // Side by side. A GPU that no job is dealt takes no part.
  std::map<Worker*, std::shared_future<DeviceRecord>> started;
  const auto each_first_worker = [&](const std::string& name, const auto& visit) {
    for (std::size_t job = 0; job < std::min(jobs(), members_[name].size()); ++job)
      visit(&worker(job, name));
  };
  for (const std::string& name : names) {
    each_first_worker(name, [&](Worker* first) {
      if (!started.contains(first))
        started[first] = std::async(std::launch::async, &Worker::device, first);
    });
  }
  for (const std::string& name : names) {
    DeviceRecord device = started[&worker(0, name)].get();
    device.name = name;
    device.gpus.clear();
    each_first_worker(name, [&](Worker* first) {
      const DeviceRecord& member = started[first].get();
      if (member.product != device.product) {
        throw UsageError(fmt::format(
            "{} stands for GPUs of two kinds, {} and {}; name each with --device, as in {}", name,
            device.product, member.product, member.name));
      }
      device.gpus.insert(device.gpus.end(), member.gpus.begin(), member.gpus.end());
    });
    devices_.push_back(std::move(device));
  }
}

Worker& Roster::worker(std::size_t job, const std::string& device, const std::string& member) {
  const std::vector<std::string>& members = members_.at(device);
  return crews_[job].at(contains(members, member) ? member : members[job % members.size()]);
}

Worker& Roster::scout(std::size_t job, const std::string& device) {
  Worker& own = worker(job, device);
  const auto apart = scouts_.find(own.setup().device);
  return apart == scouts_.end() ? own : apart->second;
}

Build Roster::build() {
  Build build;
  for (const DeviceRecord& device : devices_) worker(0, device.name).catalog();
  for_each([&](Worker& worker) {
    if (worker.is_running()) build.absorb(worker.build());
  });
  return build;
}

void Roster::for_each(const std::function<void(Worker&)>& visit) {
  for (auto& crew : crews_) {
    for (auto& [member, worker] : crew) visit(worker);
  }
  for (auto& [member, worker] : scouts_) visit(worker);
}

}  // namespace wavecheck
