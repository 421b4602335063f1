#include "harness/results/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/results/compare/groups.hpp"
#include "harness/results/compare/pairing.hpp"
#include "harness/results/compare/severity.hpp"
#include "harness/results/compare/waiver_names.hpp"

namespace wavecheck {
namespace {

using Fate = FailureGroup::Fate;

constexpr const char* kCliffKind = "cliff";

void require_whole(const RunSource& source, const Report& report) {
  const std::string name = printable(source.name);
  if (report.shard.count > 1) {
    throw Unavailable(fmt::format("{} is only shard {}/{}; merge the shards, and compare that",
                                  name, report.shard.index, report.shard.count));
  }
  if (report.status() == Status::incomplete)
    throw Unavailable(fmt::format("{} is incomplete: {}", name, printable(report.shortfall())));
}

/// The old run, at 24 bytes a case but for the timed and the failing ones.
class OldRun {
 public:
  /// What the new run made of a case.
  enum class Sequel : std::uint8_t { missing, met, fixed, borderline };
  struct Record {
    std::uint64_t identity;
    const PastVerdict* verdict;
    std::uint32_t lane;
    Sequel sequel = Sequel::missing;
  };

  void add(const Plan& plan, const Entry& entry) {
    const Record& record = records_.emplace_back(
        Record{entry.task.identity(plan), &*verdicts_.insert(PastVerdict(entry.verdict)).first,
               static_cast<std::uint32_t>(entry.task.lane)});
    if (!entry.verdict.costs.empty()) costs_[key_of(record)] = entry.verdict.costs;
    if (auto severity = severity_of(entry.verdict, plan))
      severities_[key_of(record)] = std::move(*severity);
    // The run skipped the case whose place a stand-in took.
    if (entry.task.narrowing.is_set()) add(plan, {entry.task.as_scheduled()});
  }
  /// Call it between the last `add` and the first `find`.
  void sort() { std::ranges::sort(records_, {}, key_of); }

  /// More than one where several files hold the same case.
  auto find(std::size_t lane, std::uint64_t identity) {
    return std::ranges::equal_range(records_, Key{lane, identity}, {}, key_of);
  }
  const std::vector<PassCost>& costs_of(const Record& record) const {
    static const std::vector<PassCost> none;
    const auto found = costs_.find(key_of(record));
    return found == costs_.end() ? none : found->second;
  }
  /// As `how_much_worse`.
  [[nodiscard]] std::string decline_of(const Record& record, const Verdict& now,
                                       const Plan& plan) const {
    const auto was = severities_.find(key_of(record));
    const std::optional<Severity> severity = severity_of(now, plan);
    return was != severities_.end() && severity ? how_much_worse(was->second, *severity) : "";
  }
  [[nodiscard]] bool all_met() const {
    return std::ranges::all_of(records_, [](const Record& r) { return r.sequel == Sequel::met; });
  }

 private:
  using Key = std::pair<std::size_t, std::uint64_t>;
  static Key key_of(const Record& record) { return {record.lane, record.identity}; }

  std::deque<Record> records_;  // It grows without a second copy.
  std::set<PastVerdict> verdicts_;
  std::map<Key, std::vector<PassCost>> costs_;
  std::map<Key, Severity> severities_;
};

class Comparer {
 public:
  Comparer(const RunSource& source, const CompareOptions& options)
      : source_(source),
        options_(options),
        before_(source.read([&](const Plan& plan, const Entry& entry) {
          old_.add(plan, entry);
          if (entry.subject) names_.add(*entry.subject);
        })) {
    require_whole(source, before_.report);
    old_.sort();
  }

  RunComparison with(const RunSource& source) {
    const StoredRun after =
        source.read([&](const Plan& plan, const Entry& entry) { meet(plan, entry); });
    names_.add(before_.plan);
    names_.add(after.plan);
    for (const Waiver& waiver : options_.waivers) names_.check(waiver, after.plan);
    require_whole(source, after.report);
    if (before_.plan.generator != after.plan.generator) {
      throw UsageError(fmt::format(
          "the runs have no case in common: their generators are of versions {} and {}; make "
          "both with one release of wavecheck",
          before_.plan.generator, after.plan.generator));
    }
    if (!pairing_ || common_ == 0) {
      throw UsageError(
          "the runs have no case in common; give both the same --op and --device, and either "
          "--tier release or one --seed");
    }
    if (!old_.all_met())
      source_.read([&](const Plan& plan, const Entry& entry) { look_back(plan, entry); });

    RunComparison result{before_.report, after.report, options_.threshold, common_};
    new_failures_.finish(after, result.failures);
    old_failures_.finish(before_, result.failures);
    result.losses = losses_.finish();
    result.timings = std::move(timings_);
    pool_spreads(result.timings, options_.threshold);
    std::ranges::sort(result.timings, {}, [](const TimedPass& timed) {
      return std::tuple(-timed.ratio(), timed.name, timed.device, timed.pass);
    });
    for (std::size_t i = 0; i < waivers_.size(); ++i) {
      // The run itself says which of its own it did not need.
      const bool is_idle = i >= after.plan.waivers.size() && covered_[i] == 0;
      const bool expired = waivers_[i].is_expired(options_.day);
      if (expired || is_idle) result.stale_waivers.push_back({waivers_[i], expired, covered_[i]});
    }
    pairing_->describe(before_.plan, after.plan, result);
    if (judged_otherwise_ > 0) {
      result.warnings.push_back(
          fmt::format("{} of the old run did not count or run under the new run's version of "
                      "wavecheck, and are not "
                      "listed as lost",
                      counted(judged_otherwise_, "check")));
    }
    return result;
  }

 private:
  using Sequel = OldRun::Sequel;

  /// The new run's plan is first known with its first case.
  const Pairing& begin(const Plan& plan) {
    waivers_ = plan.waivers;
    for (const Waiver& waiver : options_.waivers) {
      add_once(waivers_, waiver);
    }
    covered_.resize(waivers_.size());
    return pairing_.emplace(before_.plan, plan);
  }

  /// A case of the new run.
  void meet(const Plan& plan, const Entry& entry) {
    const Verdict& now = entry.verdict;
    if (entry.subject) names_.add(*entry.subject);
    const auto lane = (pairing_ ? *pairing_ : begin(plan)).old_lane(entry.task.lane);
    const OldRun::Record* record = nullptr;
    if (lane) {
      for (OldRun::Record& same : old_.find(*lane, entry.task.identity(plan))) {
        same.sequel = sequel_of(same, now, plan);
        record = &same;
      }
    }
    const bool met_declined =
        lane && entry.task.narrowing.is_set() && meet_declined(plan, entry.task, *lane);
    const bool is_waived = entry.subject && add_failure(plan, entry, record);
    common_ += record != nullptr || met_declined ? 1 : 0;
    if (record == nullptr) return;
    if (is_waived && now.outcome == Outcome::skipped) return;
    for (const LostCheck& lost : lost_checks(*record->verdict, now, plan)) {
      if (is_due_to_the_rules(lost, plan, entry)) {
        ++judged_otherwise_;
      } else {
        losses_.add(plan, entry.task, lost);
      }
    }
    for (TimedPass& timed : compare_costs(old_.costs_of(*record), now.costs, options_.threshold)) {
      timed.op = plan.lanes[entry.task.lane].op;
      timed.device = plan.lanes[entry.task.lane].device;
      timed.name = entry.task.origin(plan).name();
      timings_.push_back(std::move(timed));
    }
  }

  /// The case whose place a stand-in of the new run took. Returns whether the old run had it.
  bool meet_declined(const Plan& plan, const Task& stand_in, std::size_t old_lane) {
    const Task task = stand_in.as_scheduled();
    const auto records = old_.find(old_lane, task.identity(plan));
    for (OldRun::Record& record : records) {
      record.sequel = Sequel::met;
      const Verdict now{.message = "the target declares that it does not take them"};
      for (const LostCheck& lost : lost_checks(*record.verdict, now, plan))
        losses_.add(plan, task, lost);
    }
    return !records.empty();
  }

  /// Whether it is a stand-in of the old run, and the new run has another case in its place.
  bool is_superseded(const Plan& plan, const Task& task) {
    if (!task.narrowing.is_set()) return false;
    return old_.find(task.lane, task.as_scheduled().identity(plan)).front().sequel !=
           Sequel::missing;
  }

  /// A later floor asks more of a check before it counts, and a later list checks the values of
  /// timed cases.
  [[nodiscard]] bool is_due_to_the_rules(const LostCheck& lost, const Plan& plan,
                                         const Entry& entry) const {
    if (lost.hides_failure || !pairing_ || entry.verdict.outcome == Outcome::skipped) return false;
    if (plan.floor_rule > before_.plan.floor_rule) return lost.is_inconclusive;
    return pairing_->new_list_is_earlier() && !entry.verdict.costs.empty();
  }

  /// One that the old run had too accepted the failure as it was then, and not a worse one.
  [[nodiscard]] std::optional<std::size_t> waiver_for_worse(const Plan& plan,
                                                            const Entry& entry) const {
    for (std::size_t i = 0; i < waivers_.size(); ++i) {
      const auto is_it = [&](Waiver old) {
        old.source = waivers_[i].source;
        return old == waivers_[i];
      };
      if (std::ranges::none_of(before_.plan.waivers, is_it) &&
          waiver_for(entry, plan, {waivers_[i]}, options_.day))
        return i;
    }
    return std::nullopt;
  }

  void add_waived(const Plan& plan, const Entry& entry, const Waiver& waiver,
                  const std::string& history) {
    new_failures_.add(Fate::waived, plan, entry,
                      fmt::format("{} ({}{}{})", waiver.reason, waiver.source,
                                  waiver.link.empty() ? "" : ", ", waiver.link),
                      history);
  }

  void add_old_failure(const Plan& plan, const Entry& entry, const OldRun::Record& record) {
    const std::string decline = old_.decline_of(record, entry.verdict, plan);
    if (decline.empty()) {
      new_failures_.add(Fate::unchanged, plan, entry);
    } else if (const auto index = waiver_for_worse(plan, entry)) {
      add_waived(plan, entry, waivers_[*index], decline);
    } else {
      new_failures_.add(Fate::worse, plan, entry, "", decline);
    }
  }

  [[nodiscard]] Sequel sequel_of(const OldRun::Record& record, const Verdict& now,
                                 const Plan& plan) const {
    const PastVerdict& was = *record.verdict;
    if (!is_fixed(was, now, plan)) return Sequel::met;
    return was.kind == kCliffKind && is_borderline_cliff(old_.costs_of(record), was.pass, now.costs)
               ? Sequel::borderline
               : Sequel::fixed;
  }

  /// For a failure, or a required case that was skipped. Returns whether it is new, and waived.
  bool add_failure(const Plan& plan, const Entry& entry, const OldRun::Record* record) {
    const Verdict& now = entry.verdict;
    if (!waivers_.empty()) {
      const SavedCase failure = entry.failure(plan);
      for (std::size_t i = 0; i < waivers_.size(); ++i)
        covered_[i] += waivers_[i].covers(failure) ? 1 : 0;
    }
    const PastVerdict* was = record == nullptr ? nullptr : record->verdict;
    // A waiver may accept that a case is skipped, but not that its failure goes out of sight.
    if (now.outcome == Outcome::skipped &&
        (was == nullptr || was->outcome == Outcome::skipped || was->outcome == Outcome::failed))
      return false;
    const std::string history =
        was == nullptr && pairing_ && pairing_->old_list_lacks(entry)
            ? fmt::format("not checked, as release list {} lacks them", before_.plan.release_list)
            : history_of(was, now);
    if (was != nullptr && fails_as_before(*was, now)) {
      add_old_failure(plan, entry, *record);
    } else if (was != nullptr && now.kind == kCliffKind &&
               is_borderline_cliff(now.costs, now.pass, old_.costs_of(*record))) {
      new_failures_.add(Fate::borderline, plan, entry);
    } else if (const auto index = waiver_for(entry, plan, waivers_, options_.day)) {
      add_waived(plan, entry, waivers_[*index], history);
      return true;
    } else if (now.outcome == Outcome::failed) {
      new_failures_.add(Fate::added, plan, entry, "", history);
    }
    return false;
  }

  /// A case of the old run, once the new one is read.
  void look_back(const Plan& plan, const Entry& entry) {
    const auto records = old_.find(entry.task.lane, entry.task.identity(plan));
    const Outcome outcome = entry.verdict.outcome;
    if (records.empty() || outcome == Outcome::skipped || !pairing_) return;
    const Sequel sequel = records.front().sequel;
    // Another build may have its thresholds elsewhere, and so other sought cases.
    const bool may_be_missing =
        pairing_->new_list_lacks(entry) ||
        (entry.task.is_sought() && pairing_->why_unpaired(entry.task.lane).empty());
    if (sequel == Sequel::missing && may_be_missing) {
      if (outcome == Outcome::failed) old_failures_.add(Fate::unlisted, plan, entry);
    } else if (sequel == Sequel::missing && is_superseded(plan, entry.task)) {
      if (outcome == Outcome::failed)
        losses_.add(plan, entry.task,
                    {"missing", "the new target takes the cases that these replaced", true});
    } else if (sequel == Sequel::missing) {
      const std::string& reason = pairing_->why_unpaired(entry.task.lane);
      losses_.add(plan, entry.task,
                  {"missing", reason.empty() ? "the new run lacks these cases" : reason,
                   outcome == Outcome::failed});
    } else if (sequel != Sequel::met && outcome == Outcome::failed) {
      old_failures_.add(sequel == Sequel::fixed ? Fate::fixed : Fate::borderline, plan, entry);
    }
  }

  const RunSource& source_;
  const CompareOptions& options_;
  OldRun old_;
  KnownNames names_;
  StoredRun before_;
  std::optional<Pairing> pairing_;
  std::vector<Waiver> waivers_;
  std::vector<std::uint64_t> covered_;  ///< For each waiver, the failures that it speaks of.
  std::uint64_t common_ = 0;
  std::uint64_t judged_otherwise_ = 0;  ///< Checks that are lost only because the rules differ.
  FailureGroups new_failures_;
  FailureGroups old_failures_;
  Losses losses_;
  std::vector<TimedPass> timings_;
};

}  // namespace

std::vector<FailureGroup> RunComparison::failures_that_are(Fate fate) const {
  std::vector<FailureGroup> chosen = failures;
  std::erase_if(chosen, [&](const FailureGroup& group) { return group.fate != fate; });
  return chosen;
}

std::vector<TimedPass> RunComparison::timings_that_are(TimedPass::Call call) const {
  std::vector<TimedPass> chosen = timings;
  std::erase_if(chosen, [&](const TimedPass& timed) { return timed.call != call; });
  return chosen;
}

double RunComparison::mean_ratio() const {
  double logs = 0;
  for (const TimedPass& timed : timings) logs += std::log(timed.ratio());
  return timings.empty() ? 1 : std::exp(logs / static_cast<double>(timings.size()));
}

bool RunComparison::is_undecided() const {
  return !has_regression() && mean_ratio() > 1 + threshold;
}

bool RunComparison::has_regression() const {
  return std::ranges::any_of(failures, FailureGroup::is_regression, &FailureGroup::fate) ||
         !losses.empty() ||
         std::ranges::count(timings, TimedPass::Call::slower, &TimedPass::call) > 0;
}

Status RunComparison::status() const {
  if (has_regression()) return Status::findings;
  return unchecked.empty() && !is_undecided() ? Status::passed : Status::incomplete;
}

RunComparison compare_runs(const RunSource& before, const RunSource& after,
                           const CompareOptions& options) {
  return Comparer(before, options).with(after);
}

}  // namespace wavecheck
