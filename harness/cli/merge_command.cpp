// The commands that make reports from journals.
#include "harness/cli/console.hpp"
#include "harness/cli/shared.hpp"
#include "harness/results/journal/journal.hpp"
#include "harness/results/journal/merge.hpp"
#include "harness/results/report/text.hpp"

namespace wavecheck {
namespace {

Status publish(const Report& report, ReportFolder& folder, const std::string& keep = {}) {
  print(stdout, heading_text(report));
  folder.write(report);
  return conclude(report, folder, keep);
}

Action declare_merge(const Options& add) {
  struct Arguments {
    std::vector<std::string> folders;
    std::string out;
    std::string keep;
  };
  const auto arguments = std::make_shared<Arguments>();
  add.words("folders", "These are the output folders of all the shards.", arguments->folders);
  add.text("--out", "DIR",
           "Write the reports of the whole run to this folder. This option is required.",
           arguments->out);
  add.text("--keep", "DIR", "Add the findings to this folder of saved cases.", arguments->keep);
  return [arguments](const Invocation& invocation) {
    const auto& [folders, out, keep] = *arguments;
    if (out.empty()) throw UsageError("merge needs --out DIR");
    if (!keep.empty()) prepare_folder(keep);
    ReportFolder folder(out);
    folder.spare({keep});
    if (JournalReader(folders.front()).plan().coverage) folder.require_room_for(kCoverageFile);
    return publish(merge({folders.begin(), folders.end()}, folder, invocation), folder, keep);
  };
}

Action declare_report(const Options& add) {
  const auto given = std::make_shared<std::string>();
  add.word("folder", "This is the output folder of a run, a shard or a merge.", *given);
  return [given](const Invocation&) {
    ReportFolder folder(JournalReader(*given).folder());
    folder.require_room_for_reports();
    return publish(read_run(folder.path()).report, folder);
  };
}

const CommandRegistration kMerge({"merge", "Join the shards of a run into one report.", 30,
                                  declare_merge});
const CommandRegistration kReport({"report", "Write a run's reports again from its journal.", 50,
                                   declare_report});

}  // namespace
}  // namespace wavecheck
