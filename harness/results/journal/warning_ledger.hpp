// Adds up the warnings of a run by their causes. The sum does not depend on the order of the cases.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "harness/results/journal/entry.hpp"

namespace wavecheck {

class WarningLedger {
 public:
  void add(const Entry& entry);

  /// By kind, and then by site. `run` gives the words that a replay needs.
  [[nodiscard]] std::vector<WarningCause> causes(const Plan& plan, const Report& run) const;

 private:
  struct Seen {
    Task first;  ///< The one with the least place.
    std::string message = {};
    std::uint64_t cases = 0;
    std::set<std::size_t> lanes = {};
  };

  std::map<std::pair<std::string, std::string>, Seen> seen_;  ///< By kind and site.
};

}  // namespace wavecheck
