// One generator for every signature. docs/reference/cases.md says what it draws.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck {

/// The case that `seed` names: a function of the seed and the signature alone.
Case generate_case(const Signature& signature, const Seed& seed);

}  // namespace wavecheck
