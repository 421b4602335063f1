// Runs a user's command with a device as its GPU. docs/internals/exec.md says how.
#pragma once

#include <functional>
#include <optional>

#include "harness/results/report/folder.hpp"
#include "harness/runner/installation.hpp"

namespace wavecheck {

struct ExecOptions {
  std::vector<std::string> command;
  std::vector<std::string> devices;
  Setup rules;  ///< Without a target or a device.
  std::vector<Waiver> waivers;
  bool varies = false;
  std::string replayed;  ///< The file of a finding of `varies`, to repeat in place of all else.
  std::optional<std::int64_t> max_elements;
};

/// Checks the options and brings up to date what the devices need. Throws UsageError or
/// Unavailable.
std::vector<Setup> prepare_exec(const Installation& installation, const ExecOptions& options);

/// Runs the command once for each setup, on our own standard streams. `tell` gets a line for each
/// new finding and each slow launch. The files that replay findings are put in `folder`.
Report exec(const ExecOptions& options, const std::vector<Setup>& setups,
            const ReportFolder& folder, const std::function<void(const std::string&)>& tell);

}  // namespace wavecheck
