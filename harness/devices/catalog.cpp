#include "harness/devices/catalog.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <strings.h>

#include <array>
#include <charconv>

#include "harness/base/configured.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/devices/backend.hpp"
#include "harness/devices/gpu_census.hpp"
#include "harness/emulator/profile.hpp"

namespace wavecheck {
namespace {

constexpr std::string_view kEmulator = "emu";
constexpr std::string_view kCpu = "cpu";

struct GpuBackend {
  std::string_view name;
  std::string_view vendor;
  std::string_view toolchain;
  GpuCensus (*census)(const std::filesystem::path&) = nullptr;
};

/// In order of preference.
constexpr std::array kGpuBackends = {
    GpuBackend{"amd", "AMD", "ROCm or hipcc", count_amd_gpus},
    GpuBackend{"cuda", "NVIDIA", "nvcc", count_nvidia_gpus},
};

/// By its folder, which may appear as the program runs. The library in it is built on demand.
bool is_offered(std::string_view backend) {
  return std::filesystem::is_directory(std::filesystem::path(kConfigured.build_folder) / "modules" /
                                       backend);
}

DeviceName emulated(std::string_view target) {
  return {std::string(kEmulator), std::string(target), 0};
}

DeviceName gpu(const GpuBackend& backend, int index) {
  return {std::string(backend.name), "", index};
}

std::optional<int> parse_index(std::string_view text) {
  int index = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc() || end != text.data() + text.size() || index < 0) return std::nullopt;
  return index;
}

std::optional<std::string> why_gpu_absent(const GpuBackend& backend, int index) {
  const GpuCensus census = backend.census("/");
  if (census.installed == 0) return fmt::format("this machine has no {} GPU", backend.vendor);
  if (index >= census.visible) {
    return fmt::format("{} {} {} GPU{}",
                       census.hidden_by.empty() ? "this machine has" : census.hidden_by + " leaves",
                       census.visible, backend.vendor, census.visible == 1 ? "" : "s");
  }
  if (!is_offered(backend.name)) {
    return fmt::format("this build was made without {} (see docs/reference/install.md)",
                       backend.toolchain);
  }
  return std::nullopt;
}

std::string not_available(const DeviceName& name, std::string_view reason) {
  return fmt::format("{} is not available: {}", name.text(), reason);
}

/// Never closed: buffers, exceptions and registered kernels all point into the library.
void* load(const std::filesystem::path& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message for each thread.
  if (library == nullptr) throw Unavailable(printable(dlerror()));
  return library;
}

}  // namespace

std::string DeviceName::text() const {
  if (backend == kCpu) return backend;
  return backend + ':' + (backend == kEmulator ? target : std::to_string(index));
}

std::string DeviceName::flavor() const {
  return backend == kEmulator ? backend + '-' + target : backend;
}

bool DeviceName::is_gpu() const {
  return backend != kEmulator && backend != kCpu;
}

std::vector<std::string> members_of(const std::string& device) {
  std::vector<std::string> members{parse_device(device).text()};
  for (const GpuBackend& backend : kGpuBackends) {
    const int visible = backend.name == device ? backend.census("/").visible : 0;
    for (int index = 1; index < visible; ++index) members.push_back(gpu(backend, index).text());
  }
  return members;
}

DeviceName parse_device(std::string_view text) {
  std::vector<std::string> spellings;
  for (const DeviceName& name : known_devices()) {
    if (name.text() == text) return name;
    spellings.push_back(name.backend == kEmulator ? name.text() : name.backend);
  }
  const std::size_t colon = text.find(':');
  for (const GpuBackend& backend : kGpuBackends) {
    if (text.substr(0, colon) != backend.name) continue;
    if (colon == std::string_view::npos) return gpu(backend, 0);
    if (const auto index = parse_index(text.substr(colon + 1))) return gpu(backend, *index);
    throw UsageError(fmt::format("the device '{}' needs a GPU's number, as in {}:0",
                                 printable(text), backend.name));
  }
  // The nearest spelling to a card's name is some other chip.
  const std::string card(text.substr(colon == std::string_view::npos ? 0 : colon + 1));
  for (const emulator::Profile& profile : emulator::profiles()) {
    if (strcasecmp(card.c_str(), std::string(profile.product).c_str()) == 0) {
      throw UsageError(fmt::format("unknown device '{}'; an emulated {} is '{}'", printable(text),
                                   profile.product, emulated(profile.name).text()));
    }
  }
  throw unknown_name("device", text, spellings);
}

std::vector<DeviceName> known_devices() {
  std::vector<DeviceName> names;
  for (const emulator::Profile& profile : emulator::profiles()) {
    names.push_back(emulated(profile.name));
  }
  for (const GpuBackend& backend : kGpuBackends) names.push_back(gpu(backend, 0));
  names.push_back({std::string(kCpu), "", 0});
  return names;
}

std::vector<DeviceName> default_devices() {
  for (const GpuBackend& backend : kGpuBackends) {
    if (!why_gpu_absent(backend, 0)) return {gpu(backend, 0)};
  }
  return {emulated("gfx942"), emulated("gfx1100")};
}

std::optional<std::string> why_absent(const DeviceName& name) {
  if (name.backend == kCpu) return std::nullopt;
  std::optional<std::string> reason;
  if (name.backend != kEmulator) {
    reason = why_gpu_absent(find_named(kGpuBackends, "back end", name.backend), name.index);
  } else if (!is_offered(kEmulator)) {
    reason = "this build was made without the emulator (see docs/reference/install.md)";
  }
  if (!reason) return std::nullopt;
  return not_available(name, *reason);
}

std::unique_ptr<Device> open_device(const DeviceName& name, const std::filesystem::path& modules) {
  if (const auto reason = why_absent(name)) throw Unavailable(*reason);
  try {
    if (name.backend == "amd" && *kConfigured.amd_runtime != '\0') load(kConfigured.amd_runtime);
    const std::filesystem::path file = modules / name.backend / "device.so";
    auto* open = reinterpret_cast<decltype(&wavecheck_open_device)>(
        dlsym(load(file), "wavecheck_open_device"));
    if (open == nullptr) throw Unavailable(printable(file.string()) + " is not a back end");
    return std::unique_ptr<Device>(open(name.target.c_str(), name.index));
  } catch (const Unavailable& cause) {
    throw Unavailable(not_available(name, cause.what()));
  }
}

}  // namespace wavecheck
