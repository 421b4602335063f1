// `compare OLD NEW`: docs/reference/compare.md describes it.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cerrno>
#include <ctime>
#include <fstream>
#include <memory>

#include "harness/base/text.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/console.hpp"
#include "harness/results/compare/comparison.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr double kMostPercent = 10'000;

struct CompareArguments {
  std::string before;
  std::string after;
  double percent = 100 * CompareOptions().threshold;
  std::vector<std::string> waivers;
  std::string out;
};

RunSource source_of(const std::string& folder) {
  return {folder, [folder](const EntryVisitor& visit) { return read_run(folder, visit); }};
}

/// In place, since the file may be a pipe, or one that a CI system has opened.
void write_markdown(const CompareArguments& arguments, const std::string& markdown) {
  const fs::path after = arguments.after;
  const std::string file =
      arguments.out.empty()
          ? ((fs::is_directory(after) ? after : after.parent_path()) / "compare.md").string()
          : arguments.out;
  std::ofstream stream(file, std::ios::binary);
  stream << markdown;
  stream.close();
  if (stream) return print(stdout, fmt::format("markdown: {}\n", printable(file)));
  const std::string trouble =
      fmt::format("cannot write {}: {}", printable(file), std::generic_category().message(errno));
  if (!arguments.out.empty()) throw UsageError(trouble);
  print(stderr, fmt::format("wavecheck: {}; name another file with --out\n", trouble));
}

Status compare(const CompareArguments& arguments, const Invocation& invocation) {
  CompareOptions options{.threshold = arguments.percent / 100,
                         .day = fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)))};
  for (const std::string& file : arguments.waivers) {
    for (Waiver& waiver : read_waivers(file)) options.waivers.push_back(std::move(waiver));
  }
  const RunComparison comparison =
      compare_runs(source_of(arguments.before), source_of(arguments.after), options);
  print(stdout, comparison_text(comparison));
  write_markdown(arguments, comparison_markdown(comparison, invocation.command));
  return comparison.status();
}

Action declare_compare(const Options& add) {
  const auto arguments = std::make_shared<CompareArguments>();
  add.word("old", "This is the output folder of the baseline run.", arguments->before);
  add.word("new", "This is the output folder of the run to judge.", arguments->after);
  add.number(
      "--threshold", "PERCENT",
      "Count a timed case as a regression if it is slower by more than this. The default is 10.",
      0.0, kMostPercent, arguments->percent);
  add.texts("--waivers", "FILE", "Accept the new failures that this file describes.",
            arguments->waivers);
  add.text("--out", "FILE",
           "Write the comparison as Markdown to this file. The default is compare.md in the new "
           "run's folder.",
           arguments->out);
  return [arguments](const Invocation& invocation) { return compare(*arguments, invocation); };
}

const CommandRegistration kCompare(
    {"compare", "Compare two runs, such as those before and after a dependency upgrade.", 40,
     declare_compare});

}  // namespace
}  // namespace wavecheck
