#include "harness/results/compare/groups.hpp"

#include <algorithm>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"

namespace wavecheck {
namespace {

/// A target may word its refusal anew for each case.
constexpr std::size_t kMostLossReasons = 5;

/// A finding names the very GPU, as in amd:3, of a lane that may name them all.
bool is_of(const Finding& finding, const Lane& lane) {
  const std::string& device = finding.saved.setup.device;
  return finding.saved.subject.op == lane.op &&
         (device == lane.device || device.starts_with(lane.device + ":"));
}

}  // namespace

void FailureGroups::add(FailureGroup::Fate fate, const Plan& plan, const Entry& entry,
                        const std::string& waiver, const std::string& before) {
  const Key key{fate, entry.task.lane, entry.verdict.property, entry.verdict.kind, waiver};
  Members& members = groups_[key];
  if (members.origins.empty() || entry.task.place < members.first.task.place) members.first = entry;
  members.origins.push_back(hash_text(entry.task.origin(plan).name()));
  if (!before.empty()) ++members.before[before];
}

void FailureGroups::finish(const StoredRun& run, std::vector<FailureGroup>& groups) const {
  for (const auto& [key, members] : groups_) {
    const auto& [fate, index, property, kind, waiver] = key;
    const Lane& lane = run.plan.lanes.at(index);
    FailureGroup group{fate,
                       lane.op,
                       lane.device,
                       property,
                       kind,
                       waiver,
                       members.origins.size(),
                       members.before,
                       members.first.verdict.message};
    for (const Finding& finding : run.report.findings) {
      if (!is_of(finding, lane)) continue;
      // Another group's finding of the same kind may well have another cause.
      const auto take = [&](const Origin& origin, const SavedCase& shrunk) {
        const bool is_own = contains(members.origins, hash_text(origin.name()));
        if (is_own && group.replay.empty()) group.replay = replay_command(run.report, shrunk);
        return is_own;
      };
      if (take(finding.origin, finding.saved)) group.flaky |= finding.flaky;
      for (const Variant& variant : finding.variants) take(variant.origin, variant.saved);
    }
    if (group.replay.empty()) {
      group.replay = origin_command(run.report, members.first.task.origin(run.plan),
                                    run.plan.setup_of(index)) +
                     " --shrink";
    }
    groups.push_back(std::move(group));
  }
}

void Losses::add(const Plan& plan, const Task& task, const LostCheck& lost) {
  const Lane& lane = plan.lanes.at(task.lane);
  auto& by_reason = losses_[{lane.op, lane.device, lost.what}];
  const bool has_room = by_reason.size() < kMostLossReasons || by_reason.contains(lost.reason);
  const std::string reason = has_room ? lost.reason : "other reasons";
  auto& [loss, place] = by_reason[reason];
  if (loss.cases == 0) loss = {lane.op, lane.device, lost.what, reason};
  if (loss.cases++ == 0 || task.place < place) {
    place = task.place;
    loss.first = task.origin(plan).name();
  }
  if (lost.hides_failure) ++loss.had_failed;
}

std::vector<Loss> Losses::finish() const {
  std::vector<Loss> all;
  for (const auto& [key, by_reason] : losses_) {
    for (const auto& [reason, members] : by_reason) all.push_back(members.loss);
  }
  std::ranges::stable_sort(all, std::greater(), [](const Loss& loss) {
    return std::pair(loss.had_failed > 0, loss.cases);
  });
  return all;
}

}  // namespace wavecheck
