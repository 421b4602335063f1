#include "harness/properties/agreement.hpp"
#include "harness/properties/property.hpp"

namespace wavecheck {
namespace {

Outcome check(Trial& trial, Pass pass) {
  require_agreement(trial, pass, trial.run(pass, Round::second), "nondeterministic",
                    "against a second run");
  return Outcome::passed;
}

const PropertyRegistration kRepeat({
    .name = "repeat",
    .summary = "A second run, with other poison and another schedule, gives the same result.",
    .rank = 50,
    .check = check,
});

}  // namespace
}  // namespace wavecheck
