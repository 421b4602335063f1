// What came of checking one case.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <algorithm>
#include "harness/base/fields.hpp"
#include "harness/case/case.hpp"
#include "harness/case/kinds.hpp"
#include "harness/case/pass_cost.hpp"

namespace wavecheck {

/// How a check ended. Of several, the greatest stands for all.
enum class Outcome : std::uint8_t {
  skipped,  ///< It does not apply, or cannot run here.
  passed,
  inconclusive,  ///< It ran, but could not have told right from wrong. That is not a pass.
  failed,
};

inline const std::vector<std::string>& enum_names(Outcome /*outcome*/) {
  static const std::vector<std::string> names{"skipped", "passed", "inconclusive", "failed"};
  return names;
}

inline constexpr const char* kConventional = "conventional";

/// Whether a property is about how the target is called, and not about the case. A fault there
/// fails every case alike, so these run after all others, and what they lack says nothing of the
/// rest.
inline bool is_of_the_caller(const std::string& property) {
  return property == "capture" || property == "devices";
}

inline constexpr const char* kNoPropertyApplies = "no selected property applies";

/// Code that is wrong on paper, and harmless on the device that ran it.
struct Warning {
  std::string kind;
  std::string site;  ///< The source line. With the kind, it tells one cause from another.
  std::string message;
  std::string property = {};  ///< That was being checked when it first came.
  Pass pass = Pass::forward;

  bool operator==(const Warning&) const = default;
  WAVECHECK_FIELDS(kind, site, message, property, pass)
};

struct Verdict {
  Outcome outcome = Outcome::skipped;
  std::map<std::string, Outcome> properties = {};  ///< Those that ran.

  // Of a failure. See `Failure` for the site.
  std::string property = {};
  Pass pass = Pass::forward;
  std::string kind = {};
  std::string site = {};
  /// What failed, or why the case was skipped.
  std::string message = {};

  std::uint64_t most_blocks = 0;  ///< In one launch, where the device can tell.
  double bound_used = 0;          ///< The largest error, as a share of its element's bound.
  std::vector<Case> rival = {};   ///< Of a cliff: the case on its other side.
  /// The properties that the target or the reference declined in a pass, and why the last did.
  std::vector<std::string> left_out = {};
  std::string left_out_because = {};
  std::vector<PassCost> costs = {};    ///< Of a timed case.
  std::vector<Warning> warnings = {};  ///< One for each cause.

  WAVECHECK_FIELDS(outcome, properties, property, pass, kind, site, message, most_blocks,
                   bound_used, rival, left_out, left_out_because, costs, warnings)

  [[nodiscard]] bool is(FindingKind::Trait trait) const { return kind_named(kind).has(trait); }

  /// Whether both failed in the same way, which is what shrinking must keep.
  [[nodiscard]] bool fails_like(const Verdict& other) const {
    return outcome == Outcome::failed && other.outcome == outcome && property == other.property &&
           pass == other.pass && kind == other.kind && site == other.site;
  }
};

/// Whether the target is known to have been called on the case's own tensors, and to have returned.
inline bool was_called(const Verdict& verdict) {
  return std::ranges::any_of(verdict.properties, [](const auto& ran) {
    const std::string& property = ran.first;
    return ran.second == Outcome::passed &&
           (property == "launch" || property == "reference" || property == "gradient");
  });
}

}  // namespace wavecheck
