// Names devices, tells which of them exist here, and opens one. Links no GPU runtime.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/devices/device.hpp"

namespace wavecheck {

struct DeviceName {
  std::string backend;  ///< emu, cuda, amd or cpu. Its library is the target device-<backend>.
  std::string target;   ///< The emulated AMD target, as in gfx942. Empty for a GPU.
  int index = 0;        ///< Which GPU, among the visible ones.

  [[nodiscard]] std::string text() const;    ///< emu:gfx942, cuda:0.
  [[nodiscard]] std::string flavor() const;  ///< Of the modules it runs: emu-gfx942, cuda.
  [[nodiscard]] bool is_gpu() const;

  bool operator==(const DeviceName&) const = default;
};

/// Reads emu:gfxNNN, cuda[:N], amd[:N] or cpu. Throws UsageError, which suggests the nearest name.
DeviceName parse_device(std::string_view text);

/// What a device stands for, in full: for amd or cuda with no number, each visible GPU.
std::vector<std::string> members_of(const std::string& device);

/// Every emulated target, amd:0, cuda:0 and cpu, present or not.
std::vector<DeviceName> known_devices();

/// The first GPU if one is usable, or else emu:gfx942 and emu:gfx1100.
std::vector<DeviceName> default_devices();

/// One line that says why the device cannot be opened: there is no such GPU, or the build lacks
/// its back end. Starts no runtime, so `open_device` can still fail when this finds nothing.
std::optional<std::string> why_absent(const DeviceName& name);

/// Loads <modules>/<backend>/device.so, for good, and opens the device, which must outlive its
/// buffers. Throws Unavailable.
std::unique_ptr<Device> open_device(const DeviceName& name, const std::filesystem::path& modules);

}  // namespace wavecheck
