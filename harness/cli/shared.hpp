// The options and the output that several commands have.
#pragma once

#include "harness/cli/command.hpp"
#include "harness/results/report/folder.hpp"

namespace wavecheck {

inline constexpr std::uint64_t kMostCases = 1'000'000'000'000;

/// One a core, up to a number that leaves memory for the cases.
int default_jobs();
std::uint64_t fresh_seed();

void add_limits_and_timeout(const Options& add, std::string& limits, Seconds& timeout);

void add_torch_source(const Options& add, std::string& tree);
/// Once the command line is read: makes `target` the kernels in that tree, if one was given.
void choose_torch_source(const Options& line, const std::string& tree, std::string& target);

/// `rules` has the members of a Setup that say how to judge.
template <typename Rules>
void add_rules(const Options& add, Rules& rules) {
  add.text("--runtime", "R",
           "Apply the launch rules of this ROCm runtime: rocm7 (the default), rocm7.1 or rocm6.",
           rules.runtime);
  add.texts("--allow-race", "KERNEL",
            "Do not report data races in the kernels that match this name or glob.",
            rules.racy_kernels);
  add.flag("--fail-on-warnings",
           "Fail a case that has a warning, which marks code that is undefined but harmless on "
           "this chip.",
           [&rules] { rules.fails_on_warnings = true; });
}

/// Those of `run` and `replay`.
template <typename Checking, typename Rules>
void add_checking(const Options& add, Checking& options, Rules& rules) {
  add.texts("--property", "P", "Check only this property. `list properties` describes them.",
            options.properties);
  add_limits_and_timeout(add, rules.limits, options.timeout);
  add.seconds("--warm-timeout",
              "Allow this long for loading the target, and again for its first calls, which may "
              "compile kernels. The default is 300.",
              options.warm_timeout);
  add_rules(add, rules);
}

/// Those of `run` and `faults`.
template <typename Generating>
void add_generating(const Options& add, Generating& options) {
  constexpr int kMostJobs = 1024;
  add.texts("--device", "D",
            "Run on this device: emu:gfxNNN, amd[:N], cuda[:N] or cpu. The default is every "
            "visible GPU, or with none, emu:gfx942 and emu:gfx1100.",
            options.devices);
  add.number<std::uint64_t>(
      "--seed", "N",
      "Generate the cases from this seed. By default a fresh one is drawn and printed.", 0,
      UINT64_MAX, options.seed);
  add.number("--jobs", "N",
             "Check this many cases at once. The default is one for each core, up to 16. It "
             "changes no case and no verdict.",
             1, kMostJobs, options.jobs);
}

/// A new one in wavecheck-out, whatever else starts in the same second. Its name ends in `suffix`.
std::filesystem::path make_default_folder(const std::string& suffix);

/// Says where the report is.
void print_folder(const ReportFolder& folder, const char* file = kReportFile);

/// The findings, the summary and the folder. Unless `keep` is empty, the findings are added to that
/// folder.
Status conclude(const Report& report, const ReportFolder& folder, const std::string& keep);

}  // namespace wavecheck
