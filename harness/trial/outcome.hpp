#pragma once

#include <cstdint>

namespace wavecheck {

/// How a check ended. Of several, the greatest stands for all.
enum class Outcome : std::uint8_t {
  skipped,  ///< It does not apply, or cannot run here.
  passed,
  inconclusive,  ///< It ran, but could not have told right from wrong. That is not a pass.
  failed,
};

}  // namespace wavecheck
