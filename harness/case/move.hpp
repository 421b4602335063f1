// A step from a case to a simpler one.
#pragma once

#include <string>

#include "harness/base/fields.hpp"
#include "harness/case/case.hpp"

namespace wavecheck {

struct Move {
  Case result;
  /// What the move makes true, such as "grad is dense", where that would explain a failure that it
  /// cures. Moves that only make the case smaller have none.
  std::string condition = {};
  /// The condition speaks of this case's own numbers, so it cannot be tried on another case.
  bool is_particular = false;
  WAVECHECK_FIELDS(result, condition, is_particular)
};

}  // namespace wavecheck
