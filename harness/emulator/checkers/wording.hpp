// Phrases that checkers' reports share.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "harness/base/text.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

inline std::string_view verb_of(AccessKind kind) {
  if (kind == AccessKind::kReadWrite) return "atomic update";
  return kind == AccessKind::kRead ? "read" : "write";
}

/// "read of 4 bytes"
inline std::string describe_access(AccessKind kind, std::uint64_t size) {
  return fmt::format("{} of {}", verb_of(kind), counted(size, "byte"));
}

/// "x", "shared tile" or "an unlabelled allocation"
inline std::string name_of(const Region& region) {
  if (region.space == Space::kShared) return "shared " + region.label;
  return region.label.empty() ? "an unlabelled allocation" : region.label;
}

inline MemoryPosition position_in(const Region& region, std::uint64_t address) {
  return {region.label, static_cast<std::int64_t>(address - region.address), region.size};
}

/// "offset 12 of shared tile"
inline std::string describe_place(const Region& region, std::uint64_t address) {
  return fmt::format("offset {} of {}", position_in(region, address).offset, name_of(region));
}

}  // namespace wavecheck::emulator
