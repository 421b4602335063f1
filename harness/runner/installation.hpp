// Where the parts of this build lie.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/case/case_json.hpp"

namespace wavecheck {

struct Installation {
  /// A file that a command needs, by the name of the CMake target that makes it.
  struct Part {
    std::string name;
    std::filesystem::path file;
  };

  std::filesystem::path worker;
  std::filesystem::path modules;
  std::filesystem::path fixtures;
  /// The GPUs, or the one other device, that a device's name stands for.
  std::vector<std::string> (*members_of)(const std::string& device) = nullptr;

  /// That of the running program.
  static Installation here();

  /// Brings the worker and these parts up to date. Throws Unavailable.
  void build(std::vector<Part> parts, bool runs_python) const;

  /// Checks the names in the setups, and brings the libraries that
  /// they need up to date. Returns the setups with those names in full. Throws UsageError or
  /// Unavailable.
  [[nodiscard]] std::vector<Setup> prepare(std::vector<Setup> setups,
                                           std::vector<Part> parts = {}) const;

  /// Brings up to date what makes an emulated device PyTorch's. Throws Unavailable.
  void prepare_torch_device(const std::string& device) const;

  /// `setup` on each of `devices`, or on the default ones if there are none.
  [[nodiscard]] std::vector<Setup> on_devices(const Setup& setup,
                                              const std::vector<std::string>& devices = {}) const;
};

/// Throws UsageError unless the setup's device can follow its limits and its runtime.
void check_rules(const Setup& setup);

}  // namespace wavecheck
