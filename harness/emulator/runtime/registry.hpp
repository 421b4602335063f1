// What the host code of each loaded module has declared: its kernels and variables, known by the
// addresses of their stand-ins on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/emulator/lowering/device_module.hpp"

namespace wavecheck::emulator {

class Registry {
 public:
  struct Symbol {
    DeviceModule* module = nullptr;
    std::string name;
    std::shared_ptr<const Program> lowered = {};

    /// Of a kernel; lowered at first use. Throws ModuleError.
    const std::shared_ptr<const Program>& program() {
      if (!lowered) lowered = module->lower(name);
      return lowered;
    }
  };

  DeviceModule& add_module(const std::byte* image, GlobalMemory& memory) {
    const auto& module = modules_[added_++] = std::make_unique<DeviceModule>(image, memory);
    if (probes_) module->probe();
    return *module;
  }

  /// Calls `DeviceModule::probe` on every module, from now on.
  void probe_modules() {
    for (const auto& [number, module] : modules_) module->probe();
    probes_ = true;
  }

  void remove_module(const DeviceModule* module) {
    std::erase_if(symbols_, [&](const auto& entry) { return entry.second.module == module; });
    std::erase_if(modules_, [&](const auto& each) { return each.second.get() == module; });
  }

  /// Every unit that instantiates a template kernel registers it. Any of them will do.
  void add_symbol(const void* host_address, DeviceModule& module, std::string name) {
    symbols_.emplace(host_address, Symbol{&module, std::move(name)});
  }

  void add_kernel(const void* host_address, DeviceModule& module, const std::string& name) {
    add_symbol(host_address, module, name);
    new_kernels_.push_back(name);
  }

  /// The mangled names of those that were added since the last call.
  std::vector<std::string> take_new_kernels() { return std::exchange(new_kernels_, {}); }

  [[nodiscard]] Symbol* find(const void* host_address) {
    const auto found = symbols_.find(host_address);
    return found == symbols_.end() ? nullptr : &found->second;
  }

  /// By a number that no other module gets, even after this one has gone.
  [[nodiscard]] const auto& modules() const { return modules_; }

 private:
  std::map<std::uint64_t, std::unique_ptr<DeviceModule>> modules_;
  std::uint64_t added_ = 0;
  bool probes_ = false;
  std::unordered_multimap<const void*, Symbol> symbols_;
  std::vector<std::string> new_kernels_;
};

}  // namespace wavecheck::emulator
