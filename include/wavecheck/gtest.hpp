// What the tests that `wavecheck replay --emit gtest` prints are made of. Header-only: the case
// runs in wavecheck's own processes, so a crash or a hang fails the one test. See
// docs/reference/extending.md.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "wavecheck/location.hpp"

namespace wavecheck::regression {
namespace detail {

inline std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

/// WAVECHECK_PROGRAM, or else the package's own program, which may build a device on first use.
inline std::string program() {
  const char* chosen = std::getenv("WAVECHECK_PROGRAM");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && *chosen != '\0') return shell_word(chosen);
  const std::string build = shell_word(kBuildFolder);
  return "WAVECHECK_BINARY_DIR=" + build + " WAVECHECK_BUILD_HOOK=" + shell_word(kBuildHook) + " " +
         build + "/bin/wavecheck";
}

inline testing::AssertionResult succeeds(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
  std::FILE* pipe = popen((command + " </dev/null 2>&1").c_str(), "r");
  if (pipe == nullptr) return testing::AssertionFailure() << "cannot start " << command;
  std::string output = "\n";
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
  return testing::AssertionResult(pclose(pipe) == 0) << output;
}

}  // namespace detail

/// Replays a case, given as the text of a case file, with these options of `wavecheck replay`.
/// Succeeds only if that very case was checked and passed. One that is skipped, is inconclusive or
/// cannot run here is a failure, with wavecheck's answer as its message.
inline testing::AssertionResult passes(std::string_view saved_case,
                                       const std::vector<std::string>& options) {
  std::string file = testing::TempDir() + "wavecheck-case-XXXXXX";
  const int descriptor = mkstemp(file.data());
  if (descriptor < 0) return testing::AssertionFailure() << "cannot create " << file;
  close(descriptor);
  std::ofstream(file) << saved_case;
  std::string command = detail::program() + " replay --exact " + detail::shell_word(file);
  for (const std::string& option : options) command += " " + detail::shell_word(option);
  const testing::AssertionResult result = detail::succeeds(command);
  unlink(file.c_str());
  return result;
}

}  // namespace wavecheck::regression
