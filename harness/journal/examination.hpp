// What was learnt of a failing case by running it again, changed.
#pragma once

#include <map>
#include <optional>

#include "harness/properties/verdict.hpp"
#include "harness/report/evidence.hpp"

namespace wavecheck {

/// What a move changes. The numbers are the dtypes and the values.
enum class Aspect : std::uint8_t { option, layout, numbers, size };

inline const std::vector<std::string>& enum_names(Aspect /*aspect*/) {
  static const std::vector<std::string> names{"option", "layout", "numbers", "size"};
  return names;
}

/// What failures that look alike have in common.
struct Looks {
  std::string property;
  Pass pass = Pass::forward;
  std::string kind;
  std::string site;

  static Looks of(const Verdict& verdict) {
    return {verdict.property, verdict.pass, verdict.kind, verdict.site};
  }
  bool operator==(const Looks&) const = default;
  static void fields(auto& self, auto&& field) {
    field("property", self.property);
    field("pass", self.pass);
    field("kind", self.kind);
    field("site", self.site);
  }
};

/// A single change that makes a failing case pass. See Move.
struct Cure {
  std::string condition;
  bool is_particular = false;
  Aspect aspect = Aspect::option;

  static void fields(auto& self, auto&& field) {
    field("condition", self.condition);
    field("is_particular", self.is_particular);
    field("aspect", self.aspect);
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
  /// Every condition that applies was tried.
  bool is_thorough = false;
  /// How else the case as found fails, with other numbers in the same shapes and layouts.
  std::optional<std::vector<Looks>> turns_into = std::nullopt;
  std::optional<Shrunk> shrunk = std::nullopt;
  std::optional<Evidence> evidence = std::nullopt;

  static void fields(auto& self, auto&& field) {
    field("place", self.place);
    field("repeats", self.repeats);
    field("cured", self.cured);
    field("is_thorough", self.is_thorough);
    field("turns_into", self.turns_into);
    field("shrunk", self.shrunk);
    field("evidence", self.evidence);
  }
};

/// By place.
using Examinations = std::map<std::uint64_t, Examination>;

}  // namespace wavecheck
