#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "harness/emulator/memory/global_memory.hpp"

namespace llvm {
class Constant;
class DataLayout;
class GlobalVariable;
}  // namespace llvm

namespace wavecheck::emulator {

/// A module's variables in global and constant memory. Each is allocated when first asked for.
class Globals {
 public:
  explicit Globals(GlobalMemory& memory) : memory_(memory) {}
  Globals(const Globals&) = delete;
  Globals& operator=(const Globals&) = delete;
  ~Globals();

  /// Throws Unsupported for a variable whose first value cannot be known.
  Allocation& of(const llvm::GlobalVariable& variable);

 private:
  void store(const llvm::Constant& value, const llvm::DataLayout& layout, std::byte* to);

  GlobalMemory& memory_;
  std::map<const llvm::GlobalVariable*, Allocation*> allocations_;
};

/// A function's or a variable's name as its author would say it: no namespace or parameters.
std::string short_name(const std::string& mangled);

}  // namespace wavecheck::emulator
