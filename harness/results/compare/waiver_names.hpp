// Checks the names in a waiver with no target at hand, from what the runs have recorded.
#pragma once

#include <map>
#include <string>

#include "harness/results/journal/entry.hpp"

namespace wavecheck {

class KnownNames {
 public:
  void add(const Plan& plan);
  /// For a journal whose plan has no names. Its failing and saved cases are then all there is.
  void add(const Case& subject);

  /// Throws UsageError, as `run` does. `plan` is that of the run that the waiver is for.
  void check(const Waiver& waiver, const Plan& plan) const;

 private:
  std::map<std::string, Case> examples_;  ///< By operator: all its names, with no values.
  bool has_every_operator_ = false;
};

}  // namespace wavecheck
