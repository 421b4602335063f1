#include "harness/results/journal/history.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/base/names.hpp"

namespace wavecheck {
namespace {

/// Whether the case passed where the waiver expects a failure. If the entry does not hold its case,
/// the waiver's condition is taken to be met.
bool passes_despite(const Waiver& waiver, const Entry& entry, const Plan& plan) {
  const Verdict& verdict = entry.verdict;
  const auto is_only = [&](const char* kind) {
    return waiver.kinds == std::vector<std::string>{kind};
  };
  if (!verdict.kind.empty() || (is_only("cliff") && verdict.costs.empty()) ||
      (is_only(kSkippedKind) && (entry.traits & trait_bit("strength", "full")) == 0))
    return false;
  const std::string& op = plan.lanes[entry.task.lane].op;
  const Setup setup = plan.setup_of(entry.task.lane);
  const auto is_spoken_of = [&](const auto& property) {
    return property.second == Outcome::passed &&
           (waiver.properties.empty() || matches_any(waiver.properties, property.first));
  };
  return waiver.concerns(op, setup) && std::ranges::any_of(verdict.properties, is_spoken_of) &&
         (!entry.subject || Waiver{.when = waiver.when}.covers({*entry.subject}));
}

}  // namespace

History::History(Plan plan)
    : plan_(std::move(plan)),
      report_{.target = plan_.setup.target,
              .seed = plan_.seed,
              .tier = plan_.tier,
              .replay_options = timeout_words(Seconds(plan_.timeout)),
              .properties = plan_.properties,
              .shard = plan_.shard,
              .release_list = plan_.release_list},
      ledgers_(plan_.lanes.size()),
      floors_(plan_.lanes.size()),
      covered_(plan_.waivers.size()) {}

bool History::add(const Line& line) {
  if (const auto* entry = std::get_if<Entry>(&line)) return take(*entry);
  if (const auto* opening = std::get_if<Opening>(&line)) take(*opening);
  if (const auto* build = std::get_if<Build>(&line)) report_.build.absorb(*build);
  if (const auto* spent = std::get_if<Spent>(&line)) {
    report_.seconds += spent->seconds;
    report_.workers_killed += spent->workers_killed;
  }
  if (const auto* examined = std::get_if<Examination>(&line))
    examinations_.insert_or_assign(examined->place, *examined);
  if (const auto* ending = std::get_if<Ending>(&line)) ending_ = *ending;
  if (const auto* blocks = std::get_if<Blocks>(&line)) blocks_.add(*blocks);
  if (const auto* searched = std::get_if<Searched>(&line)) take(*searched);
  if (const auto* kernels = std::get_if<Kernels>(&line)) searches_.add(*kernels);
  return false;
}

bool History::has(std::uint64_t place) const {
  const auto page = done_.find(place / kPlacesPerPage);
  return page != done_.end() && page->second[place % kPlacesPerPage];
}

bool History::take(const Entry& entry) {
  const std::uint64_t place = entry.task.place;
  if (has(place)) return false;
  const bool is_waived = !entry.verdict.kind.empty() && entry.subject && apply_waivers(entry);
  for (std::size_t i = 0; i < plan_.waivers.size(); ++i) {
    const Waiver& waiver = plan_.waivers[i];
    if (!covered_[i].was_tested && (waiver.when.empty() || entry.subject))
      covered_[i].was_tested = passes_despite(waiver, entry, plan_);
  }
  if (entry.verdict.kind == kSkippedKind && !is_waived) {
    unmet_.insert_or_assign(place, entry);
    return false;
  }
  unmet_.erase(place);
  sought_.erase(place);
  done_[place / kPlacesPerPage].set(place % kPlacesPerPage);
  counts_.add(entry.verdict.outcome);
  warnings_.add(entry);
  floors_[entry.task.lane].add(plan_, entry, is_waived, apply_excuses(entry, is_waived));
  return ledgers_[entry.task.lane].add(plan_, entry, is_waived);
}

bool History::may_test_a_waiver(const Entry& entry) const {
  for (std::size_t i = 0; i < plan_.waivers.size(); ++i) {
    const Waiver& waiver = plan_.waivers[i];
    if (!waiver.when.empty() && !covered_[i].was_tested && covered_[i].cases == 0 &&
        passes_despite(waiver, entry, plan_))
      return true;
  }
  return false;
}

bool History::apply_waivers(const Entry& entry) {
  if (plan_.waivers.empty()) return false;
  const SavedCase failure = entry.failure(plan_);
  bool is_waived = false;
  for (std::size_t i = 0; i < plan_.waivers.size(); ++i) {
    if (!plan_.waivers[i].covers(failure)) continue;
    is_waived |= !plan_.waivers[i].is_expired(plan_.day);
    note_covered(i, entry);
  }
  return is_waived;
}

std::vector<std::string> History::apply_excuses(const Entry& entry, bool is_waived) {
  std::vector<std::string> excused;
  if (plan_.waivers.empty() || !entry.subject) return excused;
  const std::vector<std::string> properties = unchecked_properties(plan_, entry, is_waived);
  const SavedCase failure = entry.failure(plan_);
  SavedCase gap = failure;
  gap.kind = kUncheckedKind;
  for (std::size_t i = 0; i < plan_.waivers.size(); ++i) {
    const Waiver& waiver = plan_.waivers[i];
    bool is_covered = false;
    for (const std::string& property : properties) {
      gap.property = property;
      if (!waiver.covers(gap)) continue;
      is_covered = true;
      if (!waiver.is_expired(plan_.day)) excused.push_back(property);
    }
    const bool is_counted = !failure.kind.empty() && waiver.covers(failure);
    if (is_covered && !is_counted) note_covered(i, entry);
  }
  return excused;
}

void History::note_covered(std::size_t waiver, const Entry& entry) {
  auto& [cases, first, was_tested] = covered_[waiver];
  ++cases;
  if (!first || entry.task.place < first->task.place) first = entry;
}

void History::take(const Opening& opening) {
  ending_.reset();
  report_.invocations.push_back(opening.invocation);
  if (report_.libtorch.empty()) report_.libtorch = opening.libtorch;
  for (const DeviceRecord& device : opening.devices) {
    const auto known = std::ranges::find(report_.devices, device.name, &DeviceRecord::name);
    if (known == report_.devices.end()) {
      report_.devices.push_back(device);
      continue;
    }
    for (const std::string& gpu : device.gpus) add_once(known->gpus, gpu);
  }
}

void History::take(const Searched& searched) {
  searches_.add(plan_, searched);
  for (const Task& task : searched.tasks(plan_)) {
    if (!has(task.place)) sought_.emplace(task.place, task);
  }
}

Examinations History::examinations(const std::vector<Symptom>& symptoms) const {
  Examinations found;
  for (const Symptom& symptom : symptoms) {
    for (const Entry& example : symptom.examples) {
      const auto known = examinations_.find(example.task.place);
      if (known != examinations_.end()) found.insert(*known);
    }
  }
  return found;
}

std::string History::why_unfinished() const {
  if (!ending_) return "it is still running, or was killed";
  if (!ending_->trouble.empty() || unmet_.empty()) return ending_->trouble;
  const Entry& first = unmet_.begin()->second;
  return fmt::format(
      "{} of the release list's full cases could not be checked, such as {}: {} (to accept that, "
      "run anew with a waiver of the kind skipped)",
      unmet_.size(), first.task.origin(plan_).name(), first.verdict.message);
}

std::string History::replay_of(const Entry& entry) const {
  return origin_command(report_, entry.task.origin(plan_), entry.failure(plan_).setup);
}

WaiverUse History::use_of(std::size_t waiver) const {
  const auto& [cases, first, was_tested] = covered_[waiver];
  WaiverUse use{plan_.waivers[waiver], WaiverUse::State::idle, cases,
                first ? replay_of(*first) : ""};
  if (use.waiver.is_expired(plan_.day)) {
    use.state = WaiverUse::State::expired;
  } else if (cases > 0) {
    use.state = WaiverUse::State::used;
  } else if (was_tested && why_unfinished().empty() && plan_.shard.count == 1) {
    use.state = WaiverUse::State::unneeded;
  }
  return use;
}

Report History::report() const {
  Report report = report_;
  report.stopped = why_unfinished();
  std::set<std::string> launching;
  for (std::size_t lane = 0; lane < floors_.size(); ++lane) {
    if (floors_[lane].has_launched()) launching.insert(plan_.lanes[lane].device);
  }
  for (std::size_t lane = 0; lane < ledgers_.size(); ++lane) {
    Ledger ledger = ledgers_[lane];
    for (const auto& [place, entry] : unmet_) {
      if (entry.task.lane == lane) ledger.add(plan_, entry, /*is_waived=*/false);
    }
    floors_[lane].judge(plan_, lane, launching.contains(plan_.lanes[lane].device),
                        report.results.emplace_back(ledger.result(plan_.lanes[lane])));
    const std::vector<Symptom> symptoms = ledger.symptoms();
    Examiner examiner(examinations(symptoms));
    for (Cause& cause : diagnose(plan_, symptoms, examiner))
      report.findings.push_back(std::move(cause.finding));
  }
  for (std::size_t i = 0; i < plan_.waivers.size(); ++i) report.waivers.push_back(use_of(i));
  report.warnings = warnings_.causes(plan_, report_);
  searches_.tell(plan_, report);
  if (plan_.coverage) {
    report.block_coverage = blocks_.coverage();
    report.block_coverage->least_percent = plan_.coverage_at_least;
  }
  return report;
}

}  // namespace wavecheck
