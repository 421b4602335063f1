#include "harness/cli/console.hpp"
#include "harness/cli/fault_hunt.hpp"
#include "harness/cli/shared.hpp"

namespace wavecheck {
namespace {

struct FaultsArguments {
  FaultsOptions faults{.seed = fresh_seed(), .jobs = default_jobs()};
  std::string out;
};

Status carry_out_faults(const FaultsArguments& arguments) {
  std::optional<ReportFolder> folder;
  if (!arguments.out.empty()) folder.emplace(arguments.out).require_room_for(kFaultsFile);
  Console console;
  const FaultsReport report = run_faults(Installation::here(), arguments.faults, console);
  console.clear_line();
  print(stdout, faults_text(report));
  if (folder) {
    folder->write(report);
    print_folder(*folder, kFaultsFile);
  }
  return report.status();
}

Action declare_faults(const Options& add) {
  const auto arguments = std::make_shared<FaultsArguments>();
  FaultsOptions& faults = arguments->faults;
  add.texts("--fault", "GLOB", "Try only these faults.", faults.faults);
  add_generating(add, faults);
  add.number<std::uint64_t>("--cases", "N", "The most cases for each fault and device (200).", 1,
                            kMostCases, faults.cases);
  add.text("--out", "DIR", "Write faults.json here.", arguments->out);
  add_limits_and_timeout(add, faults.limits, faults.timeout);
  add.number("--shrink-budget", "N", "Tries to spend on shrinking one failure (120).", 0, INT32_MAX,
             faults.shrink_budget);
  return [arguments](const Invocation&) { return carry_out_faults(*arguments); };
}

const CommandRegistration kFaults({"faults", "Measure what is caught of the planted faults.", 70,
                                   declare_faults});

}  // namespace
}  // namespace wavecheck
