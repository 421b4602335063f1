// Narrows two cases that differ to the threshold between them.
#pragma once

#include <deque>

#include "harness/search/sweep.hpp"

namespace wavecheck {

/// One sweep in each dtype.
using Family = std::deque<Sweep>;

/// Two rungs that differ.
struct Lead {
  Family* family;
  Sweep* sweep;
  std::size_t base;  ///< Its number.
  Step rungs;
  Change change;
  ReachedBlocks new_blocks = {};  ///< Of a change of code: those that no lower rung reaches.
};

/// A threshold, and what it takes to check it.
struct Crossing {
  Threshold threshold;
  std::size_t base = 0;
  std::int64_t size = 0;  ///< Of its upper side.
  bool is_rare = false;   ///< The generator is unlikely to draw its sides.
  std::vector<Case> sides = {};
  std::optional<Case> beyond = std::nullopt;  ///< Some way past it.
};

class Bisector {
 public:
  explicit Bisector(const Space& space) : space_(space) {}

  /// Bisects up to `count` of the leads of that change. Returns how many it has had to leave.
  std::size_t follow(const std::vector<Lead>& all, Change change, int count);

  /// Bisects over the powers of two up to `most`, wherever the kernels differ.
  void step_through(Family& family, std::int64_t most);

  /// In the order in which they were found.
  [[nodiscard]] const std::vector<Crossing>& crossings() const { return crossings_; }

 private:
  /// Whether a threshold is known with the same change: `anywhere`, or else at the lead's size.
  [[nodiscard]] bool is_explained(const Lead& lead, bool anywhere) const;
  /// Returns the rest of the lead, if its kernels change again there.
  std::optional<Lead> bisect(const Lead& lead);
  void add_code_crossings(const Lead& lead, Step step, std::int64_t first);
  /// `like` are the nearest cases on its two sides that are aligned alike. `first` is the least
  /// extent past it.
  void add_crossing(const Lead& lead, Sweep& sweep, Step like, std::int64_t first);
  /// `like` are the two that the words are taken from.
  Crossing crossing_at(const Lead& lead, Sweep& sweep, Step step, Step like) const;

  const Space& space_;
  std::vector<Crossing> crossings_;
};

}  // namespace wavecheck
