// The main job: saved and generated cases, spread over worker processes, then shrunk to findings.
#pragma once

#include "harness/results/report/folder.hpp"
#include "harness/runner/run_options.hpp"

namespace wavecheck {

struct RunProgress {
  std::uint64_t done = 0;
  std::optional<std::uint64_t> total = std::nullopt;
  std::uint64_t failed = 0;
  bool shrinking = false;  ///< If so, `done` and `total` count operators on devices.
  Seconds elapsed{0};
  bool preparing = false;  ///< No case has begun: the target loads, or makes its first calls.
  std::string items = {};  ///< What is counted, if not cases. Failures are then not told of.
};

/// Calls come one at a time. Each does nothing unless overridden.
class RunListener {
 public:
  virtual ~RunListener() = default;
  /// Every name has been checked, and the first case is next.
  virtual void started(const Report& /*report*/) {}
  /// Several times a second.
  virtual void progressed(const RunProgress& /*progress*/) {}
  /// A case failed in a new way. `command` replays it, even if the run is killed before it reports.
  virtual void failed(const Verdict& /*verdict*/, const std::string& /*command*/) {}
};

/// Does each job's `work` on a thread of its own, and calls `tick` several times a second
/// meanwhile.
void run_jobs(std::size_t count, const std::function<void(std::size_t)>& work,
              const std::function<void()>& tick);

/// Throws UsageError or Unavailable before the first case. After that, trouble ends the run early
/// and the report says why. `folder`, if any, gets the journal and the reports.
Report run(const Installation& installation, const RunOptions& options, RunListener& listener,
           ReportFolder* folder = nullptr);

/// Completes the run in the folder. Throws UsageError if the options or the build are not that
/// run's. Its saved cases are those in its journal.
Report resume(const Installation& installation, const RunOptions& options, RunListener& listener,
              ReportFolder& folder);

}  // namespace wavecheck
