#include "harness/runner/installation.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "harness/base/configured.hpp"
#include "harness/base/names.hpp"
#include "harness/case/target_name.hpp"
#include "harness/case/torch_source.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/runner/process.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTorch = "torch";

void check_pairing(const Setup& setup) {
  const std::string backend = parse_device(setup.device).backend;
  if (setup.target == kTorch && backend == "emu") {
    throw UsageError(
        "PyTorch's own kernels are emulated from their source: add --torch-source DIR, or use "
        "--device cpu, cuda or amd");
  }
  if (!torch_source_of(setup.target).empty() && backend != "emu") {
    throw UsageError(fmt::format(
        "--torch-source is for emulated devices, such as emu:gfx942; {} runs the installed PyTorch",
        setup.device));
  }
  if (backend == "cpu" && !is_path_target(setup.target) && !is_python_target(setup.target)) {
    throw UsageError(fmt::format(
        "the target {} has HIP kernels, which the device cpu cannot run; try --device emu:gfx942",
        setup.target));
  }
}

/// The script installs and builds only what a command turns out to need, through the program that
/// this names. scripts/build-targets says what the words may be.
void ask_for(std::vector<std::string> words) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
  const char* hook = std::getenv("WAVECHECK_BUILD_HOOK");
  if (hook == nullptr || *hook == '\0') return;
  words.insert(words.begin(), hook);
  if (!run_command(std::move(words)))
    throw Unavailable("the set-up failed; see the messages above");
}

/// Its back end. Throws Unavailable if the device is not to be had.
Installation::Part part_for(const DeviceName& device, const fs::path& modules) {
  if (!device.target.empty() && why_absent(device)) ask_for({"with:emulator"});
  if (const auto reason = why_absent(device)) throw Unavailable(*reason);
  return {"device-" + device.backend, modules / device.backend / "device.so"};
}

Installation::Part torch_device_part() {
  return {"wavecheck_torch_device",
          fs::path(kConfigured.build_folder) / "lib/libwavecheck_torch_device.so"};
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
  const fs::path build = kConfigured.build_folder;
  return {build / "bin/wavecheck-worker", build / "modules",
          fs::path(kConfigured.source_folder) / "fixtures", wavecheck::members_of};
}

void Installation::build(std::vector<Part> parts, bool runs_python) const {
  parts.push_back({"wavecheck-worker", worker});
  std::vector<std::string> words = names_of(parts);
  if (runs_python) words.emplace_back("with:python");
  ask_for(std::move(words));
  for (const auto& [name, file] : parts) {
    if (!fs::exists(file))
      throw Unavailable(
          fmt::format("{} is not built; build the CMake target {}", file.string(), name));
  }
}

std::vector<Setup> Installation::prepare(std::vector<Setup> setups, std::vector<Part> parts) const {
  std::vector<Setup> prepared;
  for (Setup& setup : setups) {
    if (torch_source_of(setup.target).empty()) check_target(setup.target, modules);
    check_rules(setup);
    check_pairing(setup);
    setup.device = parse_device(setup.device).text();
    add_once(prepared, setup);
  }
  bool runs_python = false;
  for (const Setup& setup : prepared) {
    const DeviceName device = parse_device(setup.device);
    parts.push_back(part_for(device, modules));
    runs_python |= is_python_target(setup.target);
    if (is_python_target(setup.target) && device.backend == "emu")
      parts.push_back(torch_device_part());
    if (is_path_target(setup.target) || is_python_target(setup.target)) continue;
    parts.push_back({fmt::format("module-{}-{}", module_name(setup.target), device.flavor()),
                     module_file(setup.target, modules, device.flavor())});
  }
  build(std::move(parts), runs_python);
  return prepared;
}

void Installation::prepare_torch_device(const std::string& device) const {
  build({part_for(parse_device(device), modules), torch_device_part()}, /*runs_python=*/true);
}

std::vector<Setup> Installation::on_devices(const Setup& setup,
                                            const std::vector<std::string>& devices) const {
  std::vector<Setup> setups;
  for (const std::string& device : devices) setups.emplace_back(setup).device = device;
  if (!setups.empty()) return setups;
  for (const DeviceName& device : default_devices())
    setups.emplace_back(setup).device = device.text();
  if (setup.target == kTorch && setups.front().device.starts_with("emu")) {
    setups.assign(1, setup);
    setups.front().device = "cpu";
  }
  if (!torch_source_of(setup.target).empty() && !setups.front().device.starts_with("emu")) {
    setups.assign(1, setup);
    setups.front().device = "emu:gfx942";
  }
  return setups;
}

}  // namespace wavecheck
