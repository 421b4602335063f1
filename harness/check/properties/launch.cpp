#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// Making the call is the check: it throws on an exception, a refused launch or a device fault.
Outcome check_launch(Trial& trial, Pass pass) {
  trial.run(pass);
  return Outcome::passed;
}

const PropertyRegistration kLaunch({
    .name = "launch",
    .summary = "The call returns, and the device reports no error.",
    .rank = 20,
    .needs = Property::Needs::launch,
    .check = check_launch,
});

}  // namespace
}  // namespace wavecheck
