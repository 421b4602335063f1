// One generator for every signature. docs/reference/cases.md says what it draws.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// The case that `seed` names: a function of the seed and the signature alone.
Case generate_case(const Signature& signature, const Seed& seed);

/// Whether `subject`, the seed's random case, needs a stand-in with `small_results`. A seed bounds
/// only the inputs, and an outer product or a lookup may be the square of their size.
bool has_outsize_result(const Signature& signature, const Seed& seed, const Case& subject);

}  // namespace wavecheck
