// What a run did not check, for people. Operators that lack the same thing share a line.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace wavecheck {

struct UncheckedGroup {
  Unchecked gap;
  std::string where;  ///< "roll, rope and 3 more on cpu".
};

/// Those that make the run incomplete come first.
std::vector<UncheckedGroup> unchecked_groups(const Report& report);

/// "gradients, sampled cases". Empty if nothing is listed.
std::string unchecked_in_brief(const Report& report);

}  // namespace wavecheck
