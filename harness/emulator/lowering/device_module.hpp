// The device side of one translation unit: AMDGPU LLVM bitcode for one target.
#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/emulator/memory/global_memory.hpp"
#include "harness/emulator/program.hpp"

namespace wavecheck::emulator {

/// The image is not one that the emulator can run, or lacks what was asked for.
class ModuleError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The image is sound, and a kernel or a variable as a whole is beyond the emulator.
class Inexecutable : public ModuleError {
 public:
  using ModuleError::ModuleError;
};

/// Nothing is parsed until it is needed, and then only the functions that a kernel calls, so a
/// module of many kernels costs little. Every method may throw ModuleError.
class DeviceModule {
 public:
  /// `image` must outlive the module, whose variables are kept in `memory`.
  DeviceModule(const std::byte* image, GlobalMemory& memory);
  DeviceModule(const DeviceModule&) = delete;
  DeviceModule& operator=(const DeviceModule&) = delete;
  ~DeviceModule();

  /// What it was compiled for: "gfx942".
  const std::string& target();

  /// Has its programs say which blocks of the source they hold. Throws std::logic_error if a
  /// kernel has been lowered without.
  void probe();
  /// The functions that have such blocks. None without `probe`.
  const std::vector<SourceFunction>& source_functions();

  /// Lowers a kernel. Ask once for each.
  std::shared_ptr<const Program> lower(const std::string& mangled_name);

  /// A `__device__` or `__constant__` variable, holding its initial value at first.
  Allocation& variable(const std::string& mangled_name);

 private:
  struct Parsed;
  Parsed& parsed();

  const std::byte* image_;
  GlobalMemory& memory_;
  std::unique_ptr<Parsed> parsed_;
  bool is_probed_ = false;
};

}  // namespace wavecheck::emulator
