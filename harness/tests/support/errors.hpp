#pragma once

#include <gmock/gmock.h>

#include "harness/base/errors.hpp"

namespace wavecheck {

/// Matches a callable that throws UsageError with `words` in its message.
inline auto refuses_with(const std::string& words) {
  return testing::ThrowsMessage<UsageError>(testing::HasSubstr(words));
}

}  // namespace wavecheck
