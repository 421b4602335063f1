#include "harness/runner/installation.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "harness/case/names.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/runner/process.hpp"
#include "harness/targets/target_name.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTorch = "torch";

void check_pairing(const Setup& setup) {
  const std::string backend = parse_device(setup.device).backend;
  if (setup.target == kTorch && backend == "emu") {
    throw UsageError("PyTorch's own kernels cannot be emulated; use --device cpu, cuda or amd");
  }
  if (backend == "cpu" && !is_path_target(setup.target) && !is_python_target(setup.target)) {
    throw UsageError(fmt::format(
        "the target {} has HIP kernels, which the device cpu cannot run; try --device emu:gfx942",
        setup.target));
  }
}

/// A library that a run needs, and the build target that makes it.
struct Part {
  std::string build_target;
  fs::path file;
};

/// The script builds only what a command turns out to need, through the program that this names.
void build(const std::vector<Part>& parts) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
  if (const char* hook = std::getenv("WAVECHECK_BUILD_HOOK"); hook != nullptr && *hook != '\0') {
    std::vector<std::string> command{hook};
    for (const Part& part : parts) command.push_back(part.build_target);
    if (!run_command(command))
      throw Unavailable("the kernels could not be built; see the messages above");
  }
  for (const Part& part : parts) {
    if (fs::exists(part.file)) continue;
    throw Unavailable(fmt::format("{} is not built; build the CMake target {}", part.file.string(),
                                  part.build_target));
  }
}

}  // namespace

void check_rules(const Setup& setup) {
  const DeviceName device = parse_device(setup.device);
  if (!setup.limits.empty()) {
    index_of_name("AMD target for --limits", setup.limits, names_of(emulator::profiles()));
    if (device.backend != "cuda") {
      throw UsageError(
          fmt::format("--limits is for cuda devices; {} has limits of its own", device.text()));
    }
  }
  if (!setup.runtime.empty()) {
    index_of_name("runtime profile", setup.runtime, names_of(emulator::runtime_profiles()));
    if (device.backend != "emu" && setup.limits.empty()) {
      throw UsageError("--runtime is for emulated devices, or for cuda with --limits");
    }
  }
}

Installation Installation::here() {
  const fs::path bin = fs::read_symlink("/proc/self/exe").parent_path();
  return {bin / "wavecheck-worker", bin.parent_path() / "modules", WAVECHECK_FIXTURES,
          wavecheck::members_of};
}

std::vector<Setup> Installation::prepare(std::vector<Setup> setups) const {
  std::vector<Setup> prepared;
  for (Setup& setup : setups) {
    check_target(setup.target, modules);
    check_rules(setup);
    check_pairing(setup);
    setup.device = parse_device(setup.device).text();
    if (!contains(prepared, setup)) prepared.push_back(setup);
  }
  std::vector<Part> parts;
  for (const Setup& setup : prepared) {
    const DeviceName device = parse_device(setup.device);
    if (const auto reason = why_absent(device)) throw Unavailable(*reason);
    parts.push_back({"device-" + device.backend, modules / device.backend / "device.so"});
    if (is_path_target(setup.target) || is_python_target(setup.target)) continue;
    parts.push_back({fmt::format("module-{}-{}", module_name(setup.target), device.flavor()),
                     module_file(setup.target, modules, device.flavor())});
  }
  build(parts);
  return prepared;
}

std::vector<Setup> Installation::on_devices(const Setup& setup,
                                            const std::vector<std::string>& devices) const {
  if (devices.empty()) return on_default_devices(setup);
  std::vector<Setup> setups;
  for (const std::string& device : devices) setups.emplace_back(setup).device = device;
  return setups;
}

std::vector<Setup> Installation::on_default_devices(const Setup& setup) const {
  std::vector<Setup> setups;
  for (const DeviceName& device : default_devices(modules))
    setups.emplace_back(setup).device = device.text();
  if (setup.target == kTorch && setups.front().device.starts_with("emu")) {
    setups.assign(1, setup);
    setups.front().device = "cpu";
  }
  return setups;
}

}  // namespace wavecheck
