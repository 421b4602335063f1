// Which parts of two runs answer to each other, and how the runs were set up differently.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/results/compare/comparison.hpp"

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

  /// Where both runs are of release lists. A later list has all the cases of an earlier one.
  [[nodiscard]] bool new_list_is_later() const { return list_step_ > 0; }
  [[nodiscard]] bool new_list_is_earlier() const { return list_step_ < 0; }
  /// Whether that is why one run lacks this case of the other.
  [[nodiscard]] bool old_list_lacks(const Entry& new_entry) const;
  [[nodiscard]] bool new_list_lacks(const Entry& old_entry) const;

  /// Fills in the differences, the warnings and the unchecked parts of a comparison that is
  /// otherwise complete.
  void describe(const Plan& before, const Plan& after, RunComparison& comparison) const;

 private:
  [[nodiscard]] std::vector<std::string> unchecked_parts(const Report& before,
                                                         const Report& after) const;

  std::map<std::string, std::string> devices_;  ///< From the old name to the new one.
  std::vector<std::optional<std::size_t>> old_lanes_;
  std::vector<std::string> why_unpaired_;
  int list_step_ = 0;
};

}  // namespace wavecheck
