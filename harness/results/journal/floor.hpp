// The floor: the least that a run must have compared of an operator to count as a pass. It is
// judged from the cases that the run drew, so it never asks for what they could not have given.
#pragma once

#include <array>
#include <map>

#include "harness/case/verdict.hpp"
#include "harness/results/journal/entry.hpp"

namespace wavecheck {

/// Raise it when the floor asks for more, and keep the older rule for the plans that name it.
inline constexpr int kFloorRule = 1;

/// The properties that the case should have answered and did not, as a waiver of the kind
/// `kUncheckedKind` names them. Empty if the plan has no floor.
std::vector<std::string> unchecked_properties(const Plan& plan, const Entry& entry, bool is_waived);

/// Of one lane. Like a Ledger, it does not depend on the order of the cases or grow with them.
class Floor {
 public:
  /// `excused` are those of `unchecked_properties` that a waiver covers.
  void add(const Plan& plan, const Entry& entry, bool is_waived,
           const std::vector<std::string>& excused);

  /// Fills in `compared`, `excused` and `unchecked`.
  /// `target_launches` says that some operator launched a kernel on this lane's device.
  void judge(const Plan& plan, std::size_t lane, bool target_launches, Result& result) const;

  [[nodiscard]] bool has_launched() const { return launches_.compared > 0; }

  /// Counted like elements: anything, more than a vector, more than a wave, and many blocks.
  static constexpr std::array<std::int64_t, 4> kSizeSteps{1, 16, 256, 1 << 16};

  /// What came of some of the cases.
  struct Cell {
    std::uint64_t compared = 0;
    // The next two count only cases that could have told, and that no waiver excuses.
    std::uint64_t refused = 0;  ///< Declined, or failed and waived.
    std::uint64_t inconclusive = 0;
    /// Why one case was not compared: a counted one before any other, and then the earliest.
    std::string why = {};
    std::pair<bool, std::uint64_t> why_rank = {true, UINT64_MAX};

    void explain(const Entry& entry, bool is_counted, const std::string& reason);
    [[nodiscard]] std::uint64_t missed() const { return refused + inconclusive; }
  };
  /// A cell for the cases of at least each of `kSizeSteps`.
  using Cells = std::array<Cell, kSizeSteps.size()>;
  /// By dtype. The empty name stands for all of them.
  using CellsByDtype = std::map<std::string, Cells>;

 private:
  void add_special(const Plan& plan, const Entry& entry, bool is_excused);

  std::array<CellsByDtype, 2> passes_;
  std::map<Strength, Cell> oversized_;
  Cell launches_;
  Cell beyond_emulator_;
  std::map<std::size_t, Cell> saved_;  ///< Those that were declined, by their index in the plan.
  bool gives_gradients_ = false;
  std::uint64_t compared_ = 0;
  std::uint64_t excused_ = 0;
};

}  // namespace wavecheck
