// How far a case got, by its verdict.
#pragma once

#include <algorithm>

#include "harness/properties/verdict.hpp"

namespace wavecheck {

/// Of a case that reached code which the emulator cannot execute. It is no failure.
inline constexpr const char* kBeyondEmulatorKind = "unsupported-instruction";

/// Whether the target is known to have been called on the case's own tensors, and to have returned.
inline bool was_called(const Verdict& verdict) {
  return std::ranges::any_of(verdict.properties, [](const auto& ran) {
    const std::string& property = ran.first;
    return ran.second == Outcome::passed &&
           (property == "launch" || property == "reference" || property == "gradient");
  });
}

}  // namespace wavecheck
