// Which parts of two runs answer to each other, and how the runs were set up differently.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/comparison.hpp"

namespace wavecheck {

/// Devices are paired by name, or else if each run has only one.
class Pairing {
 public:
  Pairing(const Plan& before, const Plan& after);

  /// The old lane of a new one.
  [[nodiscard]] std::optional<std::size_t> old_lane(std::size_t lane) const {
    return old_lanes_.at(lane);
  }
  /// Why no new lane answers to an old one. Empty if one does.
  [[nodiscard]] const std::string& why_unpaired(std::size_t old_lane) const {
    return why_unpaired_.at(old_lane);
  }

  /// Fills in the differences and the warnings of a comparison that is otherwise complete.
  void describe(const Plan& before, const Plan& after, Comparison& comparison) const;

 private:
  std::map<std::string, std::string> devices_;  ///< From the old name to the new one.
  std::vector<std::optional<std::size_t>> old_lanes_;
  std::vector<std::string> why_unpaired_;
};

}  // namespace wavecheck
