#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace wavecheck {

/// How a check ended. Of several, the greatest stands for all.
enum class Outcome : std::uint8_t {
  skipped,  ///< It does not apply, or cannot run here.
  passed,
  inconclusive,  ///< It ran, but could not have told right from wrong. That is not a pass.
  failed,
};

inline const std::vector<std::string>& enum_names(Outcome /*outcome*/) {
  static const std::vector<std::string> names{"skipped", "passed", "inconclusive", "failed"};
  return names;
}

}  // namespace wavecheck
