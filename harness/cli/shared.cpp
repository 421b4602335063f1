#include "harness/cli/shared.hpp"

#include <fmt/chrono.h>
#include <sched.h>

#include <random>

#include "harness/base/text.hpp"
#include "harness/case/torch_source.hpp"
#include "harness/cli/console.hpp"
#include "harness/results/report/text.hpp"

namespace wavecheck {

int default_jobs() {
  // Each job holds a worker for each device, and each worker a copy of libtorch's state.
  constexpr int kMostDefaultJobs = 16;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return std::min(CPU_COUNT(&cores), kMostDefaultJobs);
}

std::uint64_t fresh_seed() {
  return std::random_device()();
}

void add_limits_and_timeout(const Options& add, std::string& limits, Seconds& timeout) {
  add.text("--limits", "GFX",
           "On an NVIDIA GPU, also enforce the launch limits of this AMD chip, such as gfx942.",
           limits);
  add.seconds("--timeout",
              "Report a hang when one property takes this long on one case. The default is 30, and "
              "large cases get a multiple of it.",
              timeout);
}

void add_torch_source(const Options& add, std::string& tree) {
  add.text("--torch-source", "DIR",
           "Build PyTorch's GPU kernels from this source tree, and check them on an emulated "
           "device. This implies --target torch.",
           tree);
}

void choose_torch_source(const Options& line, const std::string& tree, std::string& target) {
  if (!line.was_given("--torch-source")) return;
  if (line.was_given("--target") && target != "torch")
    throw UsageError(
        fmt::format("--torch-source is for --target torch, not '{}'", printable(target)));
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::canonical(tree, error);
  if (!std::filesystem::is_directory(folder, error))
    throw UsageError(
        fmt::format("--torch-source takes a folder, which '{}' is not", printable(tree)));
  target = std::string(kTorchSourcePrefix) + folder.string();
}

std::filesystem::path make_default_folder(const std::string& suffix) {
  constexpr const char* kDefaultOut = "wavecheck-out";
  prepare_folder(kDefaultOut);
  const std::string name =
      fmt::format("{}/{:%Y%m%d-%H%M%S}-{}", kDefaultOut, fmt::gmtime(std::time(nullptr)), suffix);
  std::filesystem::path folder = name;
  for (int number = 2; !std::filesystem::create_directory(folder); ++number)
    folder = fmt::format("{}-{}", name, number);
  return folder;
}

void print_folder(const ReportFolder& folder, const char* file) {
  print(stdout, fmt::format("report: {}\n", printable((folder.path() / file).string())));
}

Status conclude(const Report& report, const ReportFolder& folder, const std::string& keep) {
  print(stdout, findings_text(report) + warnings_text(report) + summary_text(report));
  print_folder(folder);
  // The findings of a run that was cut short may not be shrunk yet.
  if (keep.empty() || !report.stopped.empty()) return report.status();
  if (const std::size_t added = keep_findings(report, keep); added > 0)
    print(stdout, fmt::format("findings added to {}: {}\n", printable(keep), added));
  return report.status();
}

}  // namespace wavecheck
