// A run's searches for thresholds and its news of kernels, added up. The sum does not depend on
// their order, and does not grow with their number.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>

#include "harness/results/journal/line.hpp"

namespace wavecheck {

class SearchLedger {
 public:
  void add(const Plan& plan, const Searched& line);
  void add(const Kernels& line);
  /// The part of a line that would add something. Each worker tells of the same kernels.
  [[nodiscard]] Kernels unknown_part(Kernels line) const;

  [[nodiscard]] bool has(std::uint64_t number) const { return done_.contains(number); }
  [[nodiscard]] std::uint64_t cases() const { return sums_.cases; }
  /// Fills in the report's dispatch, and adds the gaps to its results.
  void tell(const Plan& plan, Report& report) const;

 private:
  struct Sighting {
    std::uint64_t number = 0;  ///< Of the first search that found it.
    Threshold threshold;
  };
  /// A lane, and all of a threshold but where it lies.
  using Kind = std::tuple<std::size_t, std::string, Change, std::string, std::string, std::string>;

  std::set<std::uint64_t> done_;
  /// By the number below each. One on the size lies elsewhere for every shape.
  std::map<Kind, std::map<std::int64_t, Sighting>> sightings_;
  std::map<std::size_t, std::pair<std::uint64_t, std::string>> gaps_;  ///< Each lane's first.
  Dispatch sums_;
  std::set<std::string> loaded_;
  std::set<std::string> launched_;
};

}  // namespace wavecheck
