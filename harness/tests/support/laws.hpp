// The harness's own laws, checked with RapidCheck. They are seeded, so a failure repeats.
#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace wavecheck {

template <typename Law>
testing::AssertionResult always(int cases, const Law& law) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(law, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  return testing::AssertionResult(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace wavecheck
