#include "harness/results/journal/warning_ledger.hpp"

#include "harness/base/names.hpp"

namespace wavecheck {

void WarningLedger::add(const Entry& entry) {
  for (const Warning& warning : entry.verdict.warnings) {
    Seen& seen = seen_[{warning.kind, warning.site}];
    if (seen.cases++ == 0 || entry.task.place < seen.first.place) {
      seen.first = entry.task;
      seen.message = warning.message;
    }
    seen.lanes.insert(entry.task.lane);
  }
}

std::vector<WarningCause> WarningLedger::causes(const Plan& plan, const Report& run) const {
  std::vector<WarningCause> causes;
  causes.reserve(seen_.size());
  for (const auto& [key, seen] : seen_) {
    WarningCause cause{key.first, key.second, seen.message,
                       origin_command(run, seen.first.origin(plan), plan.setup_of(seen.first.lane)),
                       seen.cases};
    for (const std::size_t lane : seen.lanes) {
      add_once(cause.ops, plan.lanes[lane].op);
      add_once(cause.devices, plan.lanes[lane].device);
    }
    causes.push_back(std::move(cause));
  }
  return causes;
}

}  // namespace wavecheck
