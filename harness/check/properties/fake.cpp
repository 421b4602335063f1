// torch.compile and graph capture trust an operator's fake: where it lies, later kernels are given
// the wrong shapes or strides. The comparison itself is in the Python package's fake.py.
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

Outcome check_fake(Trial& trial, Pass pass) {
  trial.run(pass);
  Execution run(trial.bench(), trial.signature(), trial.subject(), trial.inputs(), pass,
                Round::first);
  return run.call_against_fakes() ? Outcome::passed : Outcome::skipped;
}

const PropertyRegistration kFake({
    .name = "fake",
    .summary = "A registered operator's fake gives the real shape, dtype and strides.",
    .rank = 90,
    .needs = Property::Needs::fakes,
    .check = check_fake,
});

}  // namespace
}  // namespace wavecheck
