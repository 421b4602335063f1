// A checker is an observer that is on by default. Add one by writing a file in this folder with a
// CheckerRegistration.
#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "harness/emulator/emulator.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

struct CheckerEntry {
  std::string name;
  /// Checkers see an event in ascending order of this, so the one that names a cause comes before
  /// one that would see its effect.
  int rank = 0;
  /// `config` is the device's, and lives as long as the checker.
  std::unique_ptr<Observer> (*make)(const Config& config) = nullptr;
};

/// Sorted by rank.
const std::vector<CheckerEntry>& checkers();

void add_checker(CheckerEntry entry);

/// Define one at namespace scope for each checker. Its constructor may take the `Config`.
template <typename Checker>
struct CheckerRegistration {
  CheckerRegistration(const char* name, int rank) { add_checker({name, rank, make}); }

  static std::unique_ptr<Observer> make([[maybe_unused]] const Config& config) {
    if constexpr (std::is_default_constructible_v<Checker>) {
      return std::make_unique<Checker>();
    } else {
      return std::make_unique<Checker>(config);
    }
  }
};

/// The host's safety rests on the checker of bounds, so it has no entry: it is always the first.
std::unique_ptr<Observer> make_bounds_checker();

}  // namespace wavecheck::emulator
