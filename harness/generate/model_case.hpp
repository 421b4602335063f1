// Cases with the values and the sizes that models have. docs/reference/cases.md lists them.
#pragma once

#include "harness/case/seed.hpp"
#include "harness/case/signature.hpp"

namespace wavecheck::draw {

/// The case that a seed with a theme names. Call it while a Source lives.
Case model_case(const Signature& signature, const Seed& seed);

}  // namespace wavecheck::draw
