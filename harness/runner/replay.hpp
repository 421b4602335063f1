// Runs one case again, from its seed, its token or its file.
#pragma once

#include "harness/results/report/folder.hpp"
#include "harness/runner/shrink_loop.hpp"

namespace wavecheck {

/// What `--emit` prints the case as.
enum class Emitted : std::uint8_t { python, gtest, report };

struct ReplayOptions {
  std::string what;  ///< A seed, a token, or the path of a case file.
  Setup setup = {};  ///< What is given here replaces what was recorded.
  std::vector<std::string> properties = {};
  Seconds timeout = kDefaultTimeout;
  int shrink_budget = 0;
  Seconds warm_timeout = kDefaultWarmTimeout;
  std::optional<Emitted> emits = std::nullopt;
  bool is_exact = false;  ///< A case that the target takes only with changes cannot pass.
};

struct Replayed {
  Report report;  ///< Of the one case.
  Case subject = {};
  Status status = Status::incomplete;
  /// "reproduced", "fails differently", "passes", "inconclusive" or "cannot run here", with detail.
  std::string answer = {};
  std::vector<std::string> differences = {};  ///< From the run that recorded the case.
  std::string script = {};                    ///< What `--emit` prints.
};

/// Throws UsageError for what cannot be read, and Unavailable if the device or target is missing.
/// `folder`, if any, is made ready for the report, and gets a failure's tensors.
Replayed replay(const Installation& installation, const ReplayOptions& options,
                ReportFolder* folder = nullptr);

}  // namespace wavecheck
