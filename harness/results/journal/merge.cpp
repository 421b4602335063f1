#include "harness/results/journal/merge.hpp"

#include <fmt/format.h>

#include <map>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"
#include "harness/results/journal/history.hpp"
#include "harness/results/journal/journal.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// A message names no more shards than this.
constexpr std::size_t kMostNamed = 20;

struct Part {
  fs::path folder;
  StoredRun run;

  [[nodiscard]] std::string name() const {
    return fmt::format("'{}' (shard {}/{})", printable(folder.string()), run.plan.shard.index,
                       run.plan.shard.count);
  }
};

/// By the shard's index.
using Parts = std::map<std::uint64_t, Part>;

void require_none(const std::vector<std::string>& lines, const Part& part, const Part& other) {
  if (lines.empty()) return;
  throw UsageError(fmt::format("{} is not of the same run as {}: {}", part.name(), other.name(),
                               fmt::join(lines, "; ")));
}

void require_all(const Parts& parts) {
  const std::uint64_t count = parts.begin()->second.run.plan.shard.count;
  std::vector<std::string> missing;
  for (std::uint64_t index = 1; index <= count && missing.size() < kMostNamed; ++index) {
    if (!parts.contains(index)) missing.push_back(fmt::format("{}/{}", index, count));
  }
  if (missing.empty()) return;
  const std::uint64_t unnamed = count - parts.size() - missing.size();
  throw UsageError(fmt::format(
      "{} {}{} {} missing", missing.size() == 1 ? "shard" : "shards", fmt::join(missing, ", "),
      unnamed > 0 ? fmt::format(" and {} more", unnamed) : "", missing.size() == 1 ? "is" : "are"));
}

Parts read_parts(const std::vector<fs::path>& folders, const fs::path& out) {
  Parts parts;
  for (const fs::path& given : folders) {
    Part part{JournalReader(given).folder(), read_run(given)};
    std::error_code error;
    if (fs::equivalent(part.folder, out, error))
      throw UsageError(fmt::format("--out is the folder of {}; name another", part.name()));
    for (const auto& [index, other] : parts) {
      const Report& report = other.run.report;
      require_none(mismatches(other.run.plan, part.run.plan), part, other);
      require_none(device_differences(report.devices, part.run.report.devices), part, other);
      require_none(conflicts(report.build, part.run.report.build), part, other);
      if (index == part.run.plan.shard.index)
        throw UsageError(fmt::format("{} repeats {}", part.name(), other.name()));
    }
    parts.emplace(part.run.plan.shard.index, std::move(part));
  }
  require_all(parts);
  return parts;
}

void copy_tensors(const Parts& parts, Report& report, const ReportFolder& out) {
  for (Finding& finding : report.findings) {
    Evidence& evidence = finding.evidence;
    if (evidence.file.empty()) continue;
    // Only the name is taken from the journal, so that it cannot point outside a folder.
    const fs::path name = fs::path(evidence.file).filename();
    const auto is_copied = [&](const auto& part) {
      const fs::path file = part.second.folder / kTensorsFolder / name;
      return fs::is_regular_file(file) &&
             fs::copy_file(file, out.tensors_folder() / name, fs::copy_options::overwrite_existing);
    };
    if (std::ranges::any_of(parts, is_copied)) continue;
    evidence.note = fmt::format("no shard's folder had {}", std::exchange(evidence.file, ""));
  }
}

}  // namespace

Report merge(const std::vector<fs::path>& folders, ReportFolder& out,
             const Invocation& invocation) {
  const Parts parts = read_parts(folders, out.path());
  Plan plan = parts.begin()->second.run.plan;
  plan.shard = {};
  // Shards may start on either side of midnight. None may have passed over what the whole reports.
  for (const auto& [index, part] : parts) plan.day = std::min(plan.day, part.run.plan.day);

  out.set_aside_earlier_run();
  JournalWriter journal(out.path(), plan);
  History history(plan);
  const auto add = [&](const Line& line) {
    journal.append(line);
    history.add(line);
  };
  Spent spent;
  std::vector<std::string> unfinished;
  for (const auto& [index, part] : parts) {
    JournalReader(part.folder).read([&](const Line& line) {
      if (!std::holds_alternative<Spent>(line) && !std::holds_alternative<Ending>(line)) add(line);
    });
    const Report& report = part.run.report;
    spent.seconds = std::max(spent.seconds, report.seconds);
    spent.workers_killed += report.workers_killed;
    if (!report.stopped.empty() && unfinished.size() < kMostNamed)
      unfinished.push_back(fmt::format("{} is incomplete: {}", part.name(), report.stopped));
  }
  add(Opening{invocation});
  add(spent);
  add(Ending{joined(unfinished, "; ")});
  journal.sync();
  Report report = history.report();
  copy_tensors(parts, report, out);
  return report;
}

}  // namespace wavecheck
