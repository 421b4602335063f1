// Runs the built program as a user would.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/runner/installation.hpp"
#include "harness/tests/support/scratch.hpp"

namespace wavecheck {

/// Those that would shard every run, were the tests themselves started in a job array.
inline constexpr const char* kShardVariables =
    "SLURM_ARRAY_TASK_ID JOB_COMPLETION_INDEX WAVECHECK_SHARDS GTEST_SHARD_INDEX "
    "GTEST_TOTAL_SHARDS "
    "GTEST_SHARD_STATUS_FILE";

struct Ended {
  int status = 0;
  std::string out;
  std::string err;
  nlohmann::json report;  ///< Null if none was written.
};

class Program : public testing::Test {
 protected:
  /// Runs a shell command in the scratch folder, where ./wavecheck is the program.
  Ended shell(const std::string& command) {
    std::filesystem::remove_all(scratch / "out");
    const std::string line = "cd " + shell_word(scratch / "") + " && ln -sf " +
                             shell_word(WAVECHECK_PROGRAM) + " wavecheck && unset " +
                             kShardVariables + " && export WAVECHECK_TEST_CLOCK=$PWD && (" +
                             command + ") >stdout 2>stderr";
    // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): as a user would.
    const int status = std::system(line.c_str());
    const std::string report = scratch.read("out/report.json");
    return {WEXITSTATUS(status), scratch.read("stdout"), scratch.read("stderr"),
            report.empty() ? nlohmann::json() : nlohmann::json::parse(report)};
  }

  Ended run(const std::string& arguments) {
    return shell("./wavecheck run --out out " + arguments);
  }

  /// The first default device: an emulated one, or the GPU.
  static std::string device() { return Installation::here().on_devices({}).front().device; }

  /// Options for one device that has AMD's launch limits.
  static std::string amd_like() {
    return " --device " + device() + (device().starts_with("cuda") ? " --limits gfx942 " : " ");
  }

  Scratch scratch;
};

}  // namespace wavecheck
