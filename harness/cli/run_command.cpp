#include <fmt/format.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/shard_choice.hpp"
#include "harness/cli/shared.hpp"
#include "harness/results/journal/journal.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

struct RunArguments {
  RunOptions run{.jobs = default_jobs()};
  std::vector<std::string> saved_folders;
  std::vector<std::string> waiver_files;
  std::string torch_source;
  std::string keep;
  std::string out;
  std::optional<std::string> resumed;  ///< Empty for the folder of --out.
};

/// What the command line leaves out is as it was. What it gives must match, which `resume` checks.
void fill_in(const Options& line, const Plan& plan, RunOptions& options) {
  const auto fill = [&](const std::string& option, auto& value, const auto& recorded) {
    if (!line.was_given(option)) value = recorded;
  };
  std::vector<std::string> devices;
  for (const Lane& lane : plan.lanes) add_once(devices, lane.device);
  fill("--op", options.ops, plan.ops);
  if (!line.was_given("--torch-source")) fill("--target", options.target, plan.setup.target);
  fill("--device", options.devices, devices);
  fill("--property", options.properties, plan.properties);
  fill("--limits", options.limits, plan.setup.limits);
  fill("--runtime", options.runtime, plan.setup.runtime);
  fill("--allow-race", options.racy_kernels, plan.setup.racy_kernels);
  options.fails_on_warnings |= plan.setup.fails_on_warnings;
  fill("--tier", options.tier, plan.tier);
  fill("--seed", options.seed, plan.seed);
  fill("--cases", options.cases, plan.cases);
  fill("--model-cases", options.model_cases, plan.model_cases);
  fill("--searches", options.searches, plan.searches);
  fill("--oversized-cases", options.oversized_cases, plan.oversized_cases);
  fill("--max-extent", options.cap.extent, plan.cap.extent);
  fill("--max-rank", options.cap.rank, plan.cap.rank);
  fill("--time", options.time, plan.time ? std::optional(Seconds(*plan.time)) : std::nullopt);
  fill("--shard", options.shard, plan.shard);
  fill("--timeout", options.timeout, Seconds(plan.timeout));
  fill("--warm-timeout", options.warm_timeout, Seconds(plan.warm_timeout));
  fill("--shrink-budget", options.shrink_budget, plan.shrink_budget);
  fill("--waivers", options.waivers, plan.waivers);
  fill("--coverage-at-least", options.coverage_at_least, plan.coverage_at_least);
  options.coverage |= plan.coverage;
}

void choose_shard_and_seed(const Options& line, RunOptions& options) {
  std::string source = "--shard";
  if (!line.was_given("--shard")) {
    const ShardChoice choice = shard_from_environment();
    options.shard = choice.shard;
    source = "the shard that is set by " + choice.source;
  }
  if (options.tier == Tier::release && options.time)
    throw UsageError("the release tier is a fixed list of cases, which --time would cut");
  if (options.tier == Tier::release && options.cap.is_set())
    throw UsageError(
        "the release tier is a fixed list of cases, so it takes no --max-extent or --max-rank");
  if (line.was_given("--seed") || options.tier == Tier::release) return;
  if (options.shard.count > 1)
    throw UsageError(source + " needs --seed, so that all shards split one run");
  options.seed = fresh_seed();
}

std::string folder_suffix(const RunOptions& options) {
  const Shard& shard = options.shard;
  return std::to_string(options.seed) +
         (shard.count > 1 ? fmt::format("-shard-{}", shard.index) : "");
}

/// The folder of the run to complete, if there is one.
std::optional<fs::path> folder_to_resume(const RunArguments& arguments) {
  if (!arguments.resumed) return std::nullopt;
  if (arguments.resumed->empty()) {
    if (arguments.out.empty())
      throw UsageError("--resume needs the run's folder, after it or in --out");
    return has_journal(arguments.out) ? std::optional<fs::path>(arguments.out) : std::nullopt;
  }
  fs::path folder = JournalReader(*arguments.resumed).folder();
  if (std::error_code error;
      !arguments.out.empty() && !fs::equivalent(folder, arguments.out, error))
    throw UsageError("a run is resumed in its own folder, and --out names another");
  return folder;
}

Status carry_out_run(const Options& line, RunArguments& arguments) {
  RunOptions& options = arguments.run;
  choose_torch_source(line, arguments.torch_source, options.target);
  for (const std::string& file : arguments.waiver_files)
    std::ranges::move(read_waivers(file), std::back_inserter(options.waivers));
  if (!arguments.keep.empty()) {
    prepare_folder(arguments.keep);
    options.saved_folders.emplace_back(arguments.keep);
  }
  options.saved_folders.insert(options.saved_folders.end(), arguments.saved_folders.begin(),
                               arguments.saved_folders.end());
  const std::optional<fs::path> resumed = folder_to_resume(arguments);
  bool was_complete = false;
  if (resumed) {
    const StoredRun stored = read_run(*resumed);
    fill_in(line, stored.plan, options);
    if (!line.was_given("--shard")) {
      if (const ShardChoice choice = shard_from_environment(); !choice.source.empty())
        options.shard = choice.shard;
    }
    was_complete = stored.report.stopped.empty();
  } else {
    choose_shard_and_seed(line, options);
  }

  const bool is_default = !resumed && arguments.out.empty();
  ReportFolder folder(is_default ? make_default_folder(folder_suffix(options))
                                 : resumed.value_or(arguments.out));
  folder.spare(options.saved_folders);
  folder.require_room_for_reports();
  if (options.coverage) folder.require_room_for(kCoverageFile);
  Console console;
  Report report;
  try {
    report = resumed ? resume(Installation::here(), options, console, folder)
                     : run(Installation::here(), options, console, &folder);
  } catch (const std::exception&) {
    if (std::error_code error; is_default) fs::remove(folder.path(), error);  // Only if empty.
    throw;
  }
  console.clear_line();
  // Shards that start later must find the kept folder as the first ones did.
  const Status status = conclude(report, folder, options.shard.count == 1 ? arguments.keep : "");
  if (was_complete) {
    print(stdout, fmt::format("no case was left to run: these are the verdicts of {}\n",
                              printable(report.invocations.front().started)));
  } else if (!report.stopped.empty()) {
    std::vector<std::string> words{"run", "--resume=" + folder.path().string()};
    if (!arguments.keep.empty()) words.push_back("--keep=" + arguments.keep);
    print(stdout, fmt::format("to complete it: {}\n", command_text(words)));
  }
  return status;
}

Action declare_run(const Options& add) {
  const auto arguments = std::make_shared<RunArguments>();
  RunOptions& run = arguments->run;
  add.texts("--op", "GLOB", "Check only the operators that match this name or glob.", run.ops);
  add.text("--target", "T",
           "Check this implementation: a Python file, a shared library, or a name from `list "
           "targets`, such as torch. The default is hip, wavecheck's own kernels.",
           run.target);
  add_torch_source(add, arguments->torch_source);
  add_generating(add, run);
  add.call("--tier", "TIER",
           "Choose how thorough the run is: quick (the default), nightly, or release, which is a "
           "fixed list of cases for `compare`.",
           [&run](const std::string& name) {
             run.tier = static_cast<Tier>(index_of_name("tier", name, tier_names()));
           });
  add.number<std::uint64_t>("--cases", "N",
                            "Generate this many random cases for each operator and device. The "
                            "default is 200 in the quick tier, 2000 in the nightly one and 500 in "
                            "the release one. Saved, model and oversized cases come on top.",
                            0, kMostCases, run.cases);
  constexpr std::uint64_t kMostModelCases = 1000;
  add.number<std::uint64_t>(
      "--model-cases", "N",
      "Add this many cases with the values and sizes of real models, such as masks and large "
      "vocabularies. The tier sets the default, and --cases 0 makes it 0.",
      0, kMostModelCases, run.model_cases);
  constexpr std::uint64_t kMostSearches = 1000;
  add.number<std::uint64_t>(
      "--searches", "N",
      "Search this many times for the sizes at which the target switches kernels, and check both "
      "sides of each. The default is one search for every 200 random cases.",
      0, kMostSearches, run.searches);
  add.number<std::uint64_t>(
      "--oversized-cases", "N",
      "Add this many cases with over 2^31 elements or with one very long axis. The default is 4, "
      "and 2 more for each axis; --cases 0 or --model-cases 0 makes it 0.",
      0, kMostModelCases, run.oversized_cases);
  add.number<std::int64_t>("--max-extent", "N",
                           "Generate only small cases, in which no dimension exceeds N.", 1,
                           Cap::kMostExtent, run.cap.extent);
  add.number<std::int64_t>(
      "--max-rank", "N",
      "Generate only small cases, in which no tensor of variable rank has more than N axes.", 1,
      Cap::kMostRank, run.cap.rank);
  add.seconds(
      "--time",
      "Stop starting new cases after this long. Without --cases, the run goes on until then.",
      run.time);
  add.call("--shard", "I/N",
           "Run only part I of N, counted from 1. All shards need the same --seed. The default "
           "comes from Slurm, Kubernetes or GoogleTest, if one of them sets it.",
           [&run](const std::string& text) { run.shard = read_shard(text); });
  add.text("--out", "DIR",
           "Write the reports to this folder. The default is a new folder in wavecheck-out/.",
           arguments->out);
  add.call_with_or_without(
      "--resume", "[DIR]",
      "Finish the interrupted run in DIR. Without DIR, finish the run in the folder of --out, or "
      "start one if it has none.",
      [&resumed = arguments->resumed](const std::string& folder) { resumed = folder; });
  add.texts("--waivers", "FILE", "Accept the known failures that this TOML file describes.",
            arguments->waiver_files);
  add_checking(add, run, run);
  add.texts("--saved", "DIR", "Run the case files in this folder before the generated cases.",
            arguments->saved_folders);
  add.text("--keep", "DIR",
           "Run the case files in this folder first, and add this run's findings to it as "
           "regression cases.",
           arguments->keep);
  add.flag("--no-fixtures", "Leave out the saved cases that come with wavecheck.",
           [&run] { run.use_fixtures = false; });
  add.flag("--coverage",
           "Report which basic blocks of the kernels' source the cases reach. This needs an "
           "emulated device.",
           [&run] { run.coverage = true; });
  add.call(
      "--coverage-at-least", "PERCENT",
      "Report coverage, and exit with 3 if the cases reach a smaller share of the basic blocks.",
      [&run](const std::string& text) {
        run.coverage_at_least = read_number("--coverage-at-least", text, 0.0, 100.0);
        run.coverage = true;
      });
  add.number("--shrink-budget", "N",
             "Spend at most this many tries on shrinking one finding. The default is 600, and 0 "
             "reports each case as it was found.",
             0, INT32_MAX, run.shrink_budget);
  return [add, arguments](const Invocation& invocation) {
    arguments->run.invocation = invocation;
    return carry_out_run(add, *arguments);
  };
}

const CommandRegistration kRun({"run", "Check kernels on generated and saved test cases.", 10,
                                declare_run});

}  // namespace
}  // namespace wavecheck
