// A case as the source of a GoogleTest test, for include/wavecheck/gtest.hpp.
#pragma once

#include <string>
#include <vector>

#include "harness/case/case_json.hpp"

namespace wavecheck {

/// `message` says how it failed, if it did. `options` are further words for the replay. No text in
/// any of them can end its literal or its comment.
std::string gtest_source(SavedCase saved, const std::string& message,
                         const std::vector<std::string>& options);

}  // namespace wavecheck
