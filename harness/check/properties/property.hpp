// A property: one check that applies to every operator it makes sense for. Add one by writing a
// file in this folder with a PropertyRegistration.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/check/trial.hpp"

namespace wavecheck {

struct Property {
  std::string name;
  std::string summary;
  /// Within a pass, lower ranks run first. A case stops at its first failure, so the property that
  /// would name a fault best comes early.
  int rank = 0;
  std::vector<Pass> passes = {Pass::forward, Pass::backward};
  /// What it needs of a case and a device.
  enum class Needs : std::uint8_t {
    launch,   ///< Any case.
    results,  ///< Results that mean something: not a sampled case on the CPU.
    tensors,  ///< Whole tensors on the host: no large case.
    fakes,    ///< Whole tensors, and a target that may call registered operators.
    timing,   ///< A timed case. The others get it as one of a model's size.
  } needs = Needs::tensors;
  /// Throws Failure if the property does not hold.
  Outcome (*check)(Trial&, Pass) = nullptr;
  /// Whether it makes sense for an operator that has its passes. Null means that it always does.
  bool (*suits)(const Operator&) = nullptr;
  /// Kinds of failure that are its own, even where the device finds one under an earlier property.
  std::vector<std::string> kinds = {};

  [[nodiscard]] bool is_for(const Operator& op) const {
    const bool has_a_pass = passes.front() == Pass::forward || !op.signature.gradients.empty();
    const bool is_listed = op.properties.empty() || std::ranges::count(op.properties, name) > 0;
    return has_a_pass && is_listed && (suits == nullptr || suits(op));
  }
};

struct PropertyRegistration {
  explicit PropertyRegistration(Property property);
};

/// Sorted by rank.
const std::vector<Property>& properties();

/// Checks a settled case, forward and then backward, up to its first failure. An empty `selected`
/// means every property. `announce` hears of each before it runs, so that a crash can be placed.
Verdict check_case(const Bench& bench, const Operator& op, const Case& subject,
                   const std::vector<std::string>& selected,
                   const std::function<void(const std::string&, Pass)>& announce);

}  // namespace wavecheck
