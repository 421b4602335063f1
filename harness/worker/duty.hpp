// What a target has taken on for an operator, which is what the floor holds it to.
#pragma once

#include <string>
#include <vector>

#include "harness/targets/target.hpp"

namespace wavecheck {

/// The dtypes that the target itself names, in its support or in an operator of its own.
std::vector<std::string> declared_dtypes(const Support& support, const Signature& signature);

/// The one of those that the case is in, if that is not its main tensor's. Otherwise empty.
std::string declared_dtype_apart(const Support& support, const Signature& signature,
                                 const Case& subject);

}  // namespace wavecheck
