#include <array>

#include "harness/base/text.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/doctor.hpp"

namespace wavecheck {
namespace {

/// Rows are printed as they come, so the columns cannot be fitted to them.
void print_row(std::string_view name, std::string_view text) {
  print(stdout, fmt::format("  {:<17}  {}\n", printable(name), text));
}

void print_checkup(const Checkup& checkup) {
  constexpr std::array kStates = {"works", "loads", "untried", "absent", "BROKEN"};
  std::string_view detail = checkup.detail;
  for (const std::string& repetition :
       {checkup.name + " is not available: ", "cannot load the target " + checkup.name + ": "}) {
    if (detail.starts_with(repetition)) detail.remove_prefix(repetition.size());
  }
  print_row(checkup.name, fmt::format("{:<7}  {}", kStates.at(static_cast<int>(checkup.state)),
                                      printable(detail)));
}

Status carry_out_doctor(const DoctorOptions& options) {
  std::string last_heading;
  const Diagnosis diagnosis = examine(Installation::here(), options,
                                      [&](const std::string& heading, const Checkup& checkup) {
                                        if (std::exchange(last_heading, heading) != heading)
                                          print(stdout, heading + "\n");
                                        print_checkup(checkup);
                                      });
  if (!diagnosis.build.components.empty()) print(stdout, "Versions\n");
  for (const auto& [name, version, commit] : diagnosis.build.components)
    print_row(name, printable(commit.empty() ? version : fmt::format("{} ({})", version, commit)));

  const bool can_run = diagnosis.unusable.empty();
  print(stdout,
        fmt::format("{} {} run on {}\n", printable(diagnosis.target), can_run ? "can" : "cannot",
                    fmt::join(can_run ? diagnosis.devices : diagnosis.unusable, ", ")));
  return can_run ? Status::passed : Status::incomplete;
}

Action declare_doctor(const Options& add) {
  const auto options = std::make_shared<DoctorOptions>();
  add.text("--target", "T", "Try only this target, such as a file of yours.", options->target);
  add.texts("--device", "D", "Try only this device.", options->devices);
  add.seconds("--warm-timeout", "Call it a hang when loading a target takes this long (60).",
              options->warm_timeout);
  return [options](const Invocation&) { return carry_out_doctor(*options); };
}

const CommandRegistration kDoctor({"doctor", "Say which devices and targets work here.", 60,
                                   declare_doctor});

}  // namespace
}  // namespace wavecheck
