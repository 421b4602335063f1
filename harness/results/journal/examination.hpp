// What was learnt of a failing case by running it again, changed.
#pragma once

#include <map>
#include <optional>

#include "harness/base/fields.hpp"
#include "harness/case/evidence.hpp"
#include "harness/case/verdict.hpp"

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
  WAVECHECK_FIELDS(property, pass, kind, site)
};

/// A single change that makes a failing case pass. See Move.
struct Cure {
  std::string condition;
  bool is_particular = false;
  Aspect aspect = Aspect::option;

  WAVECHECK_FIELDS(condition, is_particular, aspect)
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

  WAVECHECK_FIELDS(place, repeats, cured, is_thorough, turns_into, shrunk, evidence)
};

/// By place.
using Examinations = std::map<std::uint64_t, Examination>;

}  // namespace wavecheck
