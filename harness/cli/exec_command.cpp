#include "harness/base/text.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/shared.hpp"
#include "harness/runner/exec.hpp"

namespace wavecheck {
namespace {

struct ExecArguments {
  ExecOptions exec;
  std::vector<std::string> waiver_files;
  std::string out;
};

Status carry_out_exec(ExecArguments& arguments, const Invocation& invocation) {
  ExecOptions& options = arguments.exec;
  for (const std::string& file : arguments.waiver_files)
    std::ranges::move(read_waivers(file), std::back_inserter(options.waivers));
  const std::vector<Setup> setups = prepare_exec(Installation::here(), options);
  const ReportFolder folder(arguments.out.empty() ? make_default_folder("exec")
                                                  : std::filesystem::path(arguments.out));
  folder.require_room_for_reports();
  Report report = exec(options, setups, folder, [](const std::string& line) {
    print(stderr, fmt::format("wavecheck: {}\n", printable(line)));
  });
  report.invocations = {invocation};
  folder.write_reports(report);
  print(stdout, "\n");
  return conclude(report, folder, {});
}

Action declare_exec(const Options& add) {
  const auto arguments = std::make_shared<ExecArguments>();
  ExecOptions& exec = arguments->exec;
  exec.command = add.command_after_dashes();
  add.texts("--device", "D",
            "Give the command this emulated device; the default is emu:gfx942. With --vary or "
            "--replay it may be cuda or amd. The command runs once for each device.",
            exec.devices);
  add.text("--out", "DIR",
           "Write the reports to this folder. The default is a new folder in wavecheck-out/.",
           arguments->out);
  add.flag("--vary",
           "Repeat each distinct call with transposed, sliced, expanded and misaligned tensors, "
           "and compare the results.",
           [&exec] { exec.varies = true; });
  add.text("--replay", "FILE",
           "Make only the call that --vary saved in this file, as soon as the command first calls "
           "that function.",
           exec.replayed);
  add.number<std::int64_t>("--max-elements", "N",
                           "Skip each call that has a tensor of more than N elements. A run that "
                           "skips a call is incomplete.",
                           1, INT64_MAX, exec.max_elements);
  add.texts("--waivers", "FILE", "Accept the known failures that this TOML file describes.",
            arguments->waiver_files);
  add_rules(add, exec.rules);
  return
      [arguments](const Invocation& invocation) { return carry_out_exec(*arguments, invocation); };
}

const CommandRegistration kExec(
    {"exec", "Run the command after --, such as pytest, on an emulated AMD GPU.", 15,
     declare_exec});

}  // namespace
}  // namespace wavecheck
