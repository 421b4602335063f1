// The workers of a run: for each job, one on each device. A device that stands for several GPUs
// deals them out to the jobs in turn.
#pragma once

#include <map>

#include "harness/runner/run_options.hpp"

namespace wavecheck {

/// Each job may use its own workers while the others use theirs.
class Roster {
 public:
  /// Starts a worker on each GPU and each other device; the rest start when their first case
  /// comes. `wanted` are globs of operators. Throws UsageError or Unavailable.
  Roster(const Installation& installation, const RunOptions& options,
         const std::vector<std::string>& wanted);

  [[nodiscard]] std::size_t jobs() const { return crews_.size(); }
  [[nodiscard]] const std::vector<DeviceRecord>& devices() const { return devices_; }

  /// The job's worker for one of `devices`: on `member` if that is among its GPUs, or else on the
  /// one that was dealt to the job.
  Worker& worker(std::size_t job, const std::string& device, const std::string& member = {});

  /// The worker that searches for thresholds. An emulated device has one for all jobs, which checks
  /// no case: a probe that runs no kernel may spoil a table that the target keeps.
  Worker& scout(std::size_t job, const std::string& device);

  /// What the workers have loaded. At least one for each device is asked.
  Build build();

  void for_each(const std::function<void(Worker&)>& visit);

 private:
  std::map<std::string, std::vector<std::string>> members_;  ///< By device.
  std::vector<std::map<std::string, Worker>> crews_;         ///< By job, then by member.
  std::map<std::string, Worker> scouts_;                     ///< By emulated device.
  std::vector<DeviceRecord> devices_;
};

}  // namespace wavecheck
