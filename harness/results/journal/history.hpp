// The state of a run: its journal's lines, added up. A live run, a resumed one, a merge and a
// comparison all get their report from here.
#pragma once

#include <bitset>
#include <map>

#include "harness/results/journal/block_ledger.hpp"
#include "harness/results/journal/floor.hpp"
#include "harness/results/journal/ledger.hpp"
#include "harness/results/journal/line.hpp"
#include "harness/results/journal/search_ledger.hpp"
#include "harness/results/journal/warning_ledger.hpp"

namespace wavecheck {

class History {
 public:
  explicit History(Plan plan);

  /// Returns whether the line is a failure that is not waived, and the first of its symptom.
  bool add(const Line& line);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  /// Whether the case needs no more running.
  [[nodiscard]] bool has(std::uint64_t place) const;
  /// Cases that the release list requires, and that could not be checked. They count as skipped,
  /// and a resumed run tries them again.
  [[nodiscard]] const std::map<std::uint64_t, Entry>& unmet() const { return unmet_; }

  /// The cases that searches have given, and that are still to be checked.
  [[nodiscard]] const std::map<std::uint64_t, Task>& sought() const { return sought_; }

  [[nodiscard]] const SearchLedger& searches() const { return searches_; }
  [[nodiscard]] const Ledger& ledger(std::size_t lane) const { return ledgers_[lane]; }
  [[nodiscard]] const BlockLedger& blocks() const { return blocks_; }
  /// Those of the examples of these symptoms.
  [[nodiscard]] Examinations examinations(const std::vector<Symptom>& symptoms) const;
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] double seconds() const { return report_.seconds; }
  [[nodiscard]] const Build& build() const { return report_.build; }
  /// Why the run is not whole. Empty once it has ended with every case.
  [[nodiscard]] std::string why_unfinished() const;

  /// Whether a case that passed may be the first to meet some waiver's condition. If so, its entry
  /// should hold the case: only then can that waiver be called unneeded.
  [[nodiscard]] bool may_test_a_waiver(const Entry& entry) const;

  /// The command that replays the case as it was found.
  [[nodiscard]] std::string replay_of(const Entry& entry) const;
  [[nodiscard]] Report report() const;

 private:
  static constexpr std::size_t kPlacesPerPage = 1 << 12;

  struct Covered {
    std::uint64_t cases = 0;
    std::optional<Entry> first = std::nullopt;
    bool was_tested = false;  ///< A case that it speaks of has passed.
  };

  bool take(const Entry& entry);
  void take(const Opening& opening);
  void take(const Searched& searched);
  /// Returns whether one that has not expired covers the entry.
  bool apply_waivers(const Entry& entry);
  /// Returns the properties in which one that has not expired lets the case go unchecked.
  std::vector<std::string> apply_excuses(const Entry& entry, bool is_waived);
  void note_covered(std::size_t waiver, const Entry& entry);
  [[nodiscard]] WaiverUse use_of(std::size_t waiver) const;

  Plan plan_;
  Report report_;  ///< All but what the ledgers hold.
  std::vector<Ledger> ledgers_;
  std::vector<Floor> floors_;
  BlockLedger blocks_;
  SearchLedger searches_;
  std::map<std::uint64_t, Task> sought_;
  WarningLedger warnings_;
  Counts counts_;
  std::map<std::uint64_t, std::bitset<kPlacesPerPage>> done_;
  std::map<std::uint64_t, Entry> unmet_;
  Examinations examinations_;
  std::vector<Covered> covered_;  ///< By each waiver.
  std::optional<Ending> ending_;
};

}  // namespace wavecheck
