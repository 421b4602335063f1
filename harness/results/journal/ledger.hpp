// Adds up the verdicts of one operator on one device. The sum does not depend on their order, so
// jobs, shards and interruptions change no report, and its size does not grow with their number.
#pragma once

#include <array>
#include <map>
#include <tuple>

#include "harness/results/journal/diagnose.hpp"

namespace wavecheck {

/// Keeps apart the items of the first few names in the alphabet, and joins the rest. Names past
/// that number are taken to vary with the case.
template <typename Item>
struct Capped {
  std::map<std::string, Item> named;
  Item rest = {};
};

class Ledger {
 public:
  /// Returns whether it is the first failure of its symptom. A waived one has no symptom.
  bool add(const Plan& plan, const Entry& entry, bool is_waived);

  [[nodiscard]] Result result(const Lane& lane) const;
  /// In the order of their first cases.
  [[nodiscard]] std::vector<Symptom> symptoms() const;
  /// Those that no waiver covers.
  [[nodiscard]] int hangs() const { return hangs_; }

 private:
  void count_checked(const Entry& entry);
  bool note_failure(const Entry& entry);

  Result sums_;
  Capped<std::uint64_t> skip_reasons_;
  Capped<std::uint64_t> left_out_;
  std::array<std::uint64_t, 64> traits_ = {};  ///< For each bit.
  std::map<std::uint64_t, TimedCase> timed_;   ///< By place.
  /// By property, pass and kind, and then by site.
  std::map<std::tuple<std::string, Pass, std::string>, Capped<Symptom>> symptoms_;
  int hangs_ = 0;
};

}  // namespace wavecheck
