// What was learnt of a failing case by running it again, changed.
#pragma once

#include <map>
#include <optional>

#include "harness/properties/verdict.hpp"
#include "harness/report/evidence.hpp"

namespace wavecheck {

/// A single change that makes a failing case pass. See Move.
struct Cure {
  std::string condition;
  bool is_particular = false;

  static void fields(auto& self, auto&& field) {
    field("condition", self.condition);
    field("is_particular", self.is_particular);
  }
};

struct Shrunk {
  Case subject;
  Verdict verdict;
  int steps = 0;
  bool flaky = false;
  std::vector<Cure> cures = {};

  static void fields(auto& self, auto&& field) {
    field("case", self.subject);
    field("verdict", self.verdict);
    field("steps", self.steps);
    field("flaky", self.flaky);
    field("cures", self.cures);
  }
};

struct Examination {
  std::uint64_t place = 0;
  /// Whether the case as found failed in the same way again. If not, nothing can be said to cure
  /// it.
  std::optional<bool> repeats = std::nullopt;
  /// By condition: whether making it true of the case as found ends that failure.
  std::map<std::string, bool> cured = {};
  /// Every condition that applies was tried. A shard cannot know which ones a merge will ask about.
  bool is_thorough = false;
  std::optional<Shrunk> shrunk = std::nullopt;
  std::optional<Evidence> evidence = std::nullopt;

  static void fields(auto& self, auto&& field) {
    field("place", self.place);
    field("repeats", self.repeats);
    field("cured", self.cured);
    field("is_thorough", self.is_thorough);
    field("shrunk", self.shrunk);
    field("evidence", self.evidence);
  }
};

/// By place.
using Examinations = std::map<std::uint64_t, Examination>;

}  // namespace wavecheck
