#include "harness/runner/run.hpp"

#include <fmt/format.h>

#include <atomic>
#include <deque>
#include <future>
#include <set>

#include "harness/case/names.hpp"
#include "harness/journal/schedule.hpp"
#include "harness/report/text.hpp"
#include "harness/runner/examine.hpp"
#include "harness/runner/planning.hpp"
#include "harness/runner/recorder.hpp"
#include "harness/runner/roster.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

using Clock = std::chrono::steady_clock;

/// Each costs a whole timeout, and a target that hangs this often would take hours to say no more.
constexpr int kMostHangs = 5;
/// A full case takes minutes, which a shorter budget would take from all the other operators.
constexpr double kLeastTimeForFullCases = 1800;
/// How much of the time spent, and how many cases of the reports, a kill can lose. The journal
/// loses none.
constexpr Seconds kSpentPeriod{1};
constexpr Seconds kCheckpointPeriod{10};
/// With so many in a request, waking the worker no longer shows in the time.
constexpr std::size_t kMostHeld = 128;

class Supervisor {
 public:
  Supervisor(Roster& roster, Recorder& recorder, RunListener& listener, const ReportFolder* folder)
      : roster_(roster),
        recorder_(recorder),
        listener_(listener),
        folder_(folder),
        plan_(recorder.plan()),
        schedule_(plan_),
        earlier_(recorder.read(std::mem_fn(&History::seconds))),
        most_hangs_(plan_.lanes.size(), kMostHangs) {}

  Report run(const Invocation& invocation) && {
    recorder_.add(Opening{invocation, first_worker().catalog().libtorch, roster_.devices()});
    guarded("while reading versions", [&] { note_build(); });
    recorder_.checkpoint();
    listener_.started(recorder_.read(std::mem_fn(&History::report)));
    std::exception_ptr wrong_target;
    guarded("while warming up", [&] {
      try {
        warm();
      } catch (const UsageError&) {
        wrong_target = std::current_exception();
        throw;
      }
    });
    in_every_job([&](std::size_t job) { check_cases(job); }, [&] { return progress(); });
    if (!is_stopping()) examine_failures();
    guarded("while reading versions", [&] { note_build(); });
    if (stop_requested()) recorder_.note_trouble(Abandoned().what());
    note_spent();
    Report report = recorder_.finish();
    if (wrong_target) std::rethrow_exception(wrong_target);
    return report;
  }

 private:
  Worker& first_worker() { return roster_.worker(0, plan_.lanes.front().device); }
  [[nodiscard]] bool is_stopping() const { return stop_requested() || recorder_.has_trouble(); }
  [[nodiscard]] Seconds elapsed() const { return earlier_ + (Clock::now() - start_); }

  [[nodiscard]] RunProgress progress() const {
    const Counts counts = recorder_.read([](const History& history) { return history.counts(); });
    return {counts.total(), schedule_.size(), counts.failed};
  }

  /// Whatever goes wrong in `work` ends the run, and not the program.
  void guarded(const std::string& where, const std::function<void()>& work) {
    try {
      if (!is_stopping()) work();
    } catch (const Abandoned& stop) {
      if (stop_requested()) recorder_.note_trouble(stop.what());
    } catch (const std::exception& error) {
      recorder_.note_trouble(fmt::format("{}, {}", error.what(), where));
    }
  }

  /// A target may load more as it runs, and each device has kernels of its own.
  void note_build() {
    Build build = recorder_.read([](const History& history) { return history.build(); });
    const Build known = build;
    const Build now = roster_.build();
    // A worker that starts after a file has changed loads the new one.
    for (const std::string& change : conflicts({.files = known.files}, now))
      recorder_.note_trouble("a file changed during the run: " + change);
    build.absorb(now);
    if (build != known) recorder_.add(build);
  }

  void note_spent() {
    const Clock::time_point now = Clock::now();
    std::uint64_t killed = 0;
    roster_.for_each([&](Worker& worker) { killed += worker.take_kills(); });
    recorder_.add(Spent{Seconds(now - std::exchange(noted_, now)).count(), killed});
  }

  /// In one worker for each device, so that the others find what it compiled.
  void warm() {
    Seconds longest{0};
    for (std::size_t lane = 0; lane < plan_.lanes.size(); ++lane) {
      const auto taken = roster_.worker(0, plan_.lanes[lane].device).warm(plan_.lanes[lane].op);
      if (!taken) most_hangs_[lane] = 1;
      longest = std::max(longest, taken.value_or(Seconds(0)));
    }
    roster_.for_each([&](Worker& worker) {
      worker.allow_for(longest);
      // Elsewhere, timed cases are a few among many, and would keep every other job waiting.
      if (plan_.tier == Tier::release || plan_.timing == Timing::all) worker.time_alone();
    });
    if (longest > Seconds(0)) note_build();
  }

  void in_every_job(const std::function<void(std::size_t)>& work,
                    const std::function<RunProgress()>& progress) {
    std::vector<std::future<void>> jobs;
    jobs.reserve(roster_.jobs());
    for (std::size_t job = 0; job < roster_.jobs(); ++job)
      jobs.push_back(std::async(std::launch::async, work, job));
    for (auto& job : jobs) {
      while (job.wait_for(kProgressPeriod) != std::future_status::ready) {
        if (Clock::now() - noted_ >= kSpentPeriod) note_spent();
        if (Clock::now() - checkpointed_ >= kCheckpointPeriod) {
          recorder_.checkpoint();
          checkpointed_ = Clock::now();
        }
        const std::scoped_lock lock(mutex_);
        RunProgress now = progress();
        now.elapsed = elapsed();
        listener_.progressed(now);
      }
      job.get();
    }
  }

  /// A time limit cuts only generated cases, and not before every operator has had one.
  [[nodiscard]] bool is_late(const Task& task) const {
    return task.seed && task.index > 0 && plan_.time && elapsed().count() >= *plan_.time;
  }

  [[nodiscard]] bool has_given_up(std::size_t lane) const {
    return recorder_.read([&](const History& history) { return history.ledger(lane).hangs(); }) >=
           most_hangs_[lane];
  }

  std::optional<Task> next_task() {
    const std::scoped_lock lock(mutex_);
    std::set<std::size_t> passed_over;
    while (const std::optional<Task> task = schedule_.next()) {
      if (is_stopping() || is_late(*task) || passed_over.size() == plan_.lanes.size()) break;
      // With no end to the cases, counting each as skipped would only fill the disk.
      if (!plan_.cases && has_given_up(task->lane)) {
        passed_over.insert(task->lane);
      } else if (!recorder_.read(
                     [&](const History& history) { return history.has(task->place); })) {
        return task;
      }
    }
    return std::nullopt;
  }

  /// A job holds about as many tasks as its worker gets through in one request.
  void check_cases(std::size_t job) {
    std::deque<Task> held;
    for (std::size_t wanted = 1; !is_stopping();) {
      std::erase_if(held, [&](const Task& task) { return is_late(task); });
      while (held.empty() || (held.size() < wanted && !needs_own_turn(source_of(held.back())))) {
        const std::optional<Task> task = next_task();
        if (!task) break;
        held.push_back(*task);
      }
      if (held.empty()) return;
      const std::size_t before = held.size();
      const Clock::time_point start = Clock::now();
      try {
        check_some(job, held);
      } catch (...) {
        guarded("in " + held.front().origin(plan_).name(), [] { throw; });
        held.pop_front();
      }
      const bool was_quick = Clock::now() - start < protocol::kCheckingTime;
      wanted = std::min((was_quick ? 2 : 1) * (before - held.size()), kMostHeld);
    }
  }

  [[nodiscard]] std::optional<Entry> given_up(const Task& task) const {
    if (!has_given_up(task.lane)) return std::nullopt;
    return Entry{task,
                 {.message = "the target had hung " + counted(most_hangs_[task.lane], "time")}};
  }

  [[nodiscard]] bool may_test_a_waiver(const Entry& entry) const {
    return !plan_.waivers.empty() &&
           recorder_.read([&](const History& history) { return history.may_test_a_waiver(entry); });
  }

  [[nodiscard]] protocol::Source source_of(const Task& task) const {
    return task.seed ? protocol::Source(*task.origin(plan_).seed) : plan_.saved[task.index].subject;
  }

  /// Records the first task or the first few, and takes them out. What it throws is about the one
  /// that is first then.
  void check_some(std::size_t job, std::deque<Task>& tasks) {
    const Task first = tasks.front();
    std::vector sources{source_of(first)};
    const bool is_full = protocol::strength_of(sources.front()) == Strength::full;
    std::optional<Entry> skipped = given_up(first);
    if (!skipped && is_full &&
        plan_.time.value_or(kLeastTimeForFullCases) < kLeastTimeForFullCases) {
      skipped = {
          first,
          {.message = fmt::format("a full case needs a --time of {}", kLeastTimeForFullCases)}};
    }
    if (skipped) {
      record(std::move(*skipped));
      tasks.pop_front();
      return;
    }
    const std::string& device = plan_.lanes[first.lane].device;
    for (auto task = tasks.begin() + 1; task != tasks.end(); ++task) {
      protocol::Source source = source_of(*task);
      if (plan_.lanes[task->lane].device != device || needs_own_turn(source) ||
          has_given_up(task->lane))
        break;
      sources.push_back(std::move(source));
    }
    Worker& worker = roster_.worker(job, device);
    // Only a full case is dropped half way. Dropping another could hide a hang.
    Worker::Answers answers =
        worker.check_some(sources, plan_.properties, [&] { return is_full && is_late(first); });
    for (protocol::Checked& checked : answers.checked) {
      record(entry_for(worker, tasks.front(), std::move(checked)));
      tasks.pop_front();
    }
    if (answers.error) std::rethrow_exception(answers.error);
  }

  Entry entry_for(Worker& worker, const Task& task, protocol::Checked checked) {
    const protocol::Source source = source_of(task);
    const bool is_full = protocol::strength_of(source) == Strength::full;
    // Before the case's own line, so that a kill between the two loses nothing.
    recorder_.add_blocks({plan_.lanes[task.lane].device, std::move(checked.blocks)});
    Entry entry{task, std::move(checked.verdict), checked.traits};
    Verdict& verdict = entry.verdict;
    const bool is_unmet =
        plan_.tier == Tier::release && is_full && verdict.outcome != Outcome::passed &&
        verdict.outcome != Outcome::failed && verdict.message != kNoPropertyApplies;
    if (verdict.outcome != Outcome::failed && !is_unmet && !may_test_a_waiver(entry)) return entry;

    worker.catalog();  // A target that no longer loads is trouble for the whole run.
    try {
      entry.subject = worker.resolve(source);
    } catch (const Unavailable& reason) {
      // An operator's own source tries its samples as it draws, and may die of one.
      if (verdict.outcome != Outcome::failed) return entry;
      return {task, {.message = fmt::format("the case cannot be drawn: {}", reason.what())}};
    }
    if (is_unmet) verdict.kind = kSkippedKind;
    if (verdict.kind.empty()) {
      if (!may_test_a_waiver(entry)) entry.subject.reset();
      return entry;
    }
    entry.device = worker.setup().device;
    entry.gpu = worker.gpu();
    if (waiver_for(entry, plan_, plan_.waivers, plan_.day)) worker.disregard_failure();
    return entry;
  }

  void record(Entry entry) {
    const std::scoped_lock lock(mutex_);
    // One that was under way when the last hang came in counts like those that never started.
    if (entry.verdict.kind == "hang") entry = given_up(entry.task).value_or(entry);
    if (!recorder_.add(entry)) return;
    listener_.failed(entry.verdict, recorder_.read([&](const History& history) {
      return history.replay_of(entry);
    }));
  }

  void examine_failures() {
    std::vector<std::vector<Symptom>> failing;
    for (std::size_t lane = 0; lane < plan_.lanes.size(); ++lane) {
      auto symptoms =
          recorder_.read([&](const History& history) { return history.ledger(lane).symptoms(); });
      if (!symptoms.empty()) failing.push_back(std::move(symptoms));
    }
    std::atomic<std::size_t> next = 0;
    std::atomic<std::uint64_t> done = 0;
    const auto work = [&](std::size_t job) {
      const auto worker_for = [&](const Entry& example) -> Worker& {
        return roster_.worker(job, plan_.lanes[example.task.lane].device, example.device);
      };
      const Examining how{plan_, worker_for, [&](const Examination& e) { recorder_.add(e); },
                          folder_};
      for (std::size_t i = 0; (i = next++) < failing.size(); ++done) {
        const auto known = [&](const History& history) { return history.examinations(failing[i]); };
        guarded("while shrinking", [&] { examine(how, failing[i], recorder_.read(known)); });
      }
    };
    in_every_job(work, [&] { return RunProgress{done, failing.size(), progress().failed, true}; });
  }

  Roster& roster_;
  Recorder& recorder_;
  RunListener& listener_;
  const ReportFolder* folder_;
  const Plan& plan_;
  Schedule schedule_;
  Seconds earlier_;  ///< Spent before the run was resumed.
  Clock::time_point start_ = Clock::now();
  Clock::time_point noted_ = start_;
  Clock::time_point checkpointed_ = start_;
  std::vector<int> most_hangs_;  ///< For each lane.
  std::mutex mutex_;             ///< Guards the schedule and the listener.
};

void require_none(const std::vector<std::string>& lines, const ReportFolder& folder) {
  if (lines.empty()) return;
  throw UsageError(fmt::format("cannot resume the run in '{}': {}",
                               printable(folder.path().string()), fmt::join(lines, "; ")));
}

}  // namespace

Report run(const Installation& installation, const RunOptions& options, RunListener& listener,
           ReportFolder* folder) {
  std::vector<CaseFile> files = read_saved_cases(installation, options);
  std::vector<std::string> wanted = options.ops;
  for (const CaseFile& file : files) wanted.push_back(file.saved.subject.op);
  Roster roster(installation, options, wanted);
  Recorder recorder(make_plan(options, roster.devices(), std::move(files),
                              roster.worker(0, roster.devices().front().name)),
                    folder);
  return Supervisor(roster, recorder, listener, folder).run(options.invocation);
}

Report resume(const Installation& installation, const RunOptions& options, RunListener& listener,
              ReportFolder& folder) {
  Recorder recorder(JournalReader(folder.path()), folder);
  const Plan& recorded = recorder.plan();
  Roster roster(installation, options, options.ops);
  Plan asked =
      make_plan(options, roster.devices(), {}, roster.worker(0, roster.devices().front().name));
  asked.saved = recorded.saved;
  require_none(mismatches(recorded, asked), folder);
  if (asked.shard != recorded.shard) {
    require_none({fmt::format("it is shard {}, not {}", recorded.shard.index, asked.shard.index)},
                 folder);
  }
  // Verdicts on two builds would prove nothing of either.
  const Report before = recorder.read(std::mem_fn(&History::report));
  require_none(device_differences(before.devices, roster.devices()), folder);
  for (const Lane& lane : recorded.lanes) roster.worker(0, lane.device).warm(lane.op);
  require_none(conflicts(before.build, roster.build()), folder);
  return Supervisor(roster, recorder, listener, &folder).run(options.invocation);
}

}  // namespace wavecheck
