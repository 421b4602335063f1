#pragma once

#include <fstream>
#include <set>
#include <string>

#include "harness/emulator/emulator.hpp"
#include "harness/tests/emulator/amd_kernels.hpp"
#include "harness/tests/emulator/support.hpp"

namespace wavecheck::emulator::tests {

/// Each test starts on a device that has its default configuration and no errors.
class Emulated : public testing::Test {
  void SetUp() override {
    configure({});
    reset();
  }
};

inline Config with_runtime(const char* name) {
  Config config;
  config.runtime = name;
  return config;
}

/// Waits for the device, which must have faulted, and makes it usable again.
inline Diagnostic expect_fault(hipError_t error = hipErrorIllegalAddress) {
  EXPECT_EQ(hipDeviceSynchronize(), error);
  Diagnostic diagnostic = take_diagnostic().value_or(Diagnostic());
  reset();
  return diagnostic;
}

/// Of no kind if nothing went wrong.
inline Diagnostic outcome() {
  const hipError_t error = hipDeviceSynchronize();
  Diagnostic diagnostic = take_diagnostic().value_or(Diagnostic());
  EXPECT_EQ(error == hipSuccess, diagnostic.kind.empty());
  reset();
  return diagnostic;
}

/// The lines of a file in this folder that end in the comment `mark`.
inline std::set<unsigned> marked_lines(const std::string& file, const std::string& mark) {
  std::ifstream source(WAVECHECK_EMULATOR_TESTS_DIR "/" + file);
  std::set<unsigned> lines;
  std::string line;
  for (unsigned number = 1; std::getline(source, line); ++number) {
    if (line.ends_with("// " + mark)) lines.insert(number);
  }
  return lines;
}

/// The line of amd_kernels.hip that ends in the comment `mark`.
inline unsigned marked_line(const std::string& mark) {
  const std::set<unsigned> lines = marked_lines("amd_kernels.hip", mark);
  if (!lines.empty()) return *lines.begin();
  ADD_FAILURE() << "no line is marked " << mark;
  return 0;
}

}  // namespace wavecheck::emulator::tests
