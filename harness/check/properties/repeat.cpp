#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// A wrapper may keep a table or a result's buffer from call to call, and look it up by shape.
void require_nothing_kept(Trial& trial) {
  try {
    agrees_with_reference(trial, Pass::forward);
  } catch (const Failure&) {
    return;  // That is for `reference` to say.
  }
  const Execution& first = trial.run(Pass::forward);
  HostTensors before;
  for (const ResultParameter& result : trial.results(Pass::forward))
    before[result.name] = download(first.result(result));

  Case next = trial.subject();
  ++next.data_seed;
  Trial other(trial.bench(), trial.op(), next);
  try {
    agrees_with_reference(other, Pass::forward);
  } catch (const Failure& failure) {
    throw Failure(
        failure.kind(), failure.site(),
        std::string("in a later call, with other values in the same shapes, ") + failure.what());
  }
  for (const ResultParameter& result : trial.results(Pass::forward)) {
    if (download(first.result(result)) == before.at(result.name)) continue;
    throw Failure("aliasing", result.name, "a later call overwrote " + result.name);
  }
}

Outcome check_repeat(Trial& trial, Pass pass) {
  const Outcome outcome = require_agreement(trial, pass, trial.run(pass, Round::second),
                                            "nondeterministic", "against a second run");
  // A sum in another order changes only the last bits. Small integers leave those exact, and a
  // narrow dtype rounds them away.
  if (trial.support().bit_exact && !trial.signature().moves_data) {
    Trial& smooth = trial.smoothed();
    require_agreement(smooth, pass, smooth.run(pass, Round::second), "nondeterministic",
                      "with normal values in the widest dtype, against a second run");
  }
  if (pass == Pass::forward && trial.bench().target.compiles()) require_nothing_kept(trial);
  return outcome;
}

const PropertyRegistration kRepeat({
    .name = "repeat",
    .summary = "A second run, with other poison and another schedule, gives the same result.",
    .rank = 50,
    .check = check_repeat,
});

}  // namespace
}  // namespace wavecheck
