// Fits cases to what a target declares.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/check/operator.hpp"
#include "harness/targets/target.hpp"

namespace wavecheck {

/// Throws UsageError for a misspelt name, which would leave something untested without a word.
void check_declarations(const Operator& op, const Support& support);

/// The case with the options that the target lacks at their defaults, and the layouts that it asks
/// for.
Case adapted_to(const Support& support, const Signature& signature, Case subject);

/// Whether the target takes a main tensor of this dtype.
bool supports(const Support& support, DType dtype);

/// The case that a seed names, adapted to the target's support for its operator, if there is any.
Case case_from(const Seed& seed, const Signature& signature, const Support* support,
               std::string literal = {});

/// Whether every offset of the case's tensors fits where the target demands that it does. No layout
/// helps a tensor that has too many elements.
bool fits_demands(const Support& support, const Case& subject);

/// Whether the seed is of a class that grows a dimension past its declared `most`, and did.
bool outgrows_its_limits(const Seed& seed, const Case& subject, const Signature& signature);

/// What to add to `seed` so that it names a case that the target declares it takes. `subject` is
/// the seed's own case. Nothing if the target takes that one, or if no stand-in would help.
std::optional<Narrowing> stand_in_for(Seed seed, Case subject, const Signature& signature,
                                      const Support& support);

}  // namespace wavecheck
