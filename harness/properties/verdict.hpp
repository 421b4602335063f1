// What came of checking one case.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "harness/case/case.hpp"
#include "harness/properties/pass_cost.hpp"
#include "harness/trial/outcome.hpp"

namespace wavecheck {

inline constexpr const char* kNoPropertyApplies = "no selected property applies";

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
  std::vector<PassCost> costs = {};  ///< Of a timed case.

  static void fields(auto& self, auto&& field) {
    field("outcome", self.outcome);
    field("properties", self.properties);
    field("property", self.property);
    field("pass", self.pass);
    field("kind", self.kind);
    field("site", self.site);
    field("message", self.message);
    field("most_blocks", self.most_blocks);
    field("bound_used", self.bound_used);
    field("rival", self.rival);
    field("left_out", self.left_out);
    field("left_out_because", self.left_out_because);
    field("costs", self.costs);
  }

  /// Whether both failed in the same way, which is what shrinking must keep.
  [[nodiscard]] bool fails_like(const Verdict& other) const {
    return outcome == Outcome::failed && other.outcome == outcome && property == other.property &&
           pass == other.pass && kind == other.kind && site == other.site;
  }
};

}  // namespace wavecheck
