#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/emulator/dim3.hpp"

namespace wavecheck::emulator {

/// A line of the kernel's author. Code inlined from a system header counts as the line calling it.
struct SourceLocation {
  std::string file;  ///< Empty when the kernel was compiled without line tables.
  unsigned line = 0;
  /// In a helper: the line of the kernel function that leads to it, as "file:line". Else empty.
  std::string called_from = {};

  /// "file:line", and the caller if there is one.
  [[nodiscard]] std::string text() const;
};

struct ThreadPosition {
  Dim3 block;
  int wave = 0;
  int lane = 0;

  /// "block (1,0,0) wave 3 lane 51"
  [[nodiscard]] std::string text() const;
};

struct MemoryPosition {
  std::string label;        ///< The allocation's label, or the name of a variable.
  std::int64_t offset = 0;  ///< In bytes from its start; negative before it.
  std::uint64_t size = 0;   ///< Of the whole allocation.
  /// Where that is in the tensor that the allocation holds, if one was described: "x[1,0,3]", "2
  /// elements past the end of x". The device fills it in, for every observer.
  std::string element = {};
};

/// Something that went wrong on the emulated device.
struct Diagnostic {
  /// "out-of-bounds", "use-after-free", "trap", "unsupported-instruction", "wrong-target", or the
  /// kind that another observer gives.
  std::string kind;
  std::string what;  ///< What happened, without where: "read of 4 bytes at offset 40 of x ...".
  std::string kernel = {};  ///< Demangled, without namespaces or parameters: "roll<float>".
  SourceLocation source = {};
  std::optional<ThreadPosition> thread = {};
  std::optional<MemoryPosition> memory = {};

  /// All but the kind, on one line.
  [[nodiscard]] std::string message() const;
  /// Its source line, or without line tables its kernel. No case's size or schedule changes it.
  [[nodiscard]] std::string cause() const;
};

}  // namespace wavecheck::emulator
