#include "harness/base/text.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/shared.hpp"
#include "harness/results/report/text.hpp"
#include "harness/runner/replay.hpp"

namespace wavecheck {
namespace {

struct ReplayArguments {
  ReplayOptions replay;
  std::string torch_source;
  std::string out;
};

void print_answer(const Replayed& replayed) {
  print(stdout, findings_text(replayed.report) + warnings_text(replayed.report));
  if (replayed.report.findings.empty()) {
    print(stdout, fmt::format("{}\n", replayed.subject.op));
    for (const std::string& line : describe(replayed.subject))
      print(stdout, fmt::format("  {}\n", line));
  }
  print(stdout, fmt::format("{}\n", printable(replayed.answer)));
  for (const std::string& line : replayed.differences)
    print(stdout, fmt::format("  unlike the original run, {}\n", printable(line)));
}

Status carry_out_replay(const ReplayArguments& arguments, const Invocation& invocation) {
  std::optional<ReportFolder> folder;
  if (!arguments.out.empty()) folder.emplace(arguments.out).require_room_for_reports();
  Replayed replayed;
  try {
    replayed = replay(Installation::here(), arguments.replay, folder ? &*folder : nullptr);
  } catch (const Unavailable& reason) {
    throw Unavailable(std::string("cannot run here: ") + reason.what());
  }
  replayed.report.invocations = {invocation};
  if (arguments.replay.emits) {
    print(stdout, replayed.script);
    print(stderr, fmt::format("{}\n", printable(replayed.answer)));
  } else {
    print_answer(replayed);
  }
  if (folder) folder->write(replayed.report);
  if (folder && !arguments.replay.emits) print_folder(*folder);
  return replayed.status;
}

Action declare_replay(const Options& add) {
  const auto arguments = std::make_shared<ReplayArguments>();
  ReplayOptions& replay = arguments->replay;
  add.word("case",
           "This is a case's seed, its token or the path of its file, as a finding prints them.",
           replay.what);
  add.text("--target", "T",
           "Check this target instead of the recorded one. A file or a library must always be "
           "named here. With neither, the target is hip.",
           replay.setup.target);
  add_torch_source(add, arguments->torch_source);
  add.text("--device", "D",
           "Run on this device instead of the recorded one. With neither, the first default device "
           "is used.",
           replay.setup.device);
  add.text("--out", "DIR", "Write the reports to this folder. By default none is written.",
           arguments->out);
  add_checking(add, replay, replay.setup);
  add.call("--emit", "python|gtest|report",
           "Print the case as a Python script, as a GoogleTest regression test, or shrunk and as a "
           "bug report in Markdown. The verdict then goes to standard error.",
           [&replay](const std::string& form) {
             replay.emits = static_cast<Emitted>(
                 index_of_name("form for --emit", form, {"python", "gtest", "report"}));
             if (replay.emits == Emitted::report) replay.shrink_budget = kDefaultShrinkBudget;
           });
  add.flag("--exact",
           "Exit with 3, and not 0, if the case had to be changed to suit the options or layouts "
           "that the target supports.",
           [&replay] { replay.is_exact = true; });
  add.flag("--shrink", "Shrink the case if it fails.",
           [&replay] { replay.shrink_budget = kDefaultShrinkBudget; });
  return [add, arguments](const Invocation& invocation) {
    choose_torch_source(add, arguments->torch_source, arguments->replay.setup.target);
    return carry_out_replay(*arguments, invocation);
  };
}

const CommandRegistration kReplay(
    {"replay", "Check one case again, or print it as a script, a test or a bug report.", 20,
     declare_replay});

}  // namespace
}  // namespace wavecheck
