#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

Outcome check_layout(Trial& trial, Pass pass) {
  const Case dense = with_dense_layouts(trial.subject());
  if (dense == trial.subject()) return Outcome::skipped;
  trial.run(pass);
  Execution other(trial.bench(), trial.signature(), dense, trial.inputs(), pass, Round::first);
  return require_agreement(trial, pass, other.call(), "layout-dependent",
                           "against the same values laid out densely");
}

const PropertyRegistration kLayout({
    .name = "layout",
    .summary = "The same values in dense tensors give the same result.",
    .rank = 60,
    .check = check_layout,
});

}  // namespace
}  // namespace wavecheck
