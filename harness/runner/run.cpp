#include "harness/runner/run.hpp"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"
#include "harness/runner/case_loop.hpp"
#include "harness/runner/examine.hpp"
#include "harness/runner/planning.hpp"
#include "harness/runner/recorder.hpp"
#include "harness/runner/roster.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kProgressPeriod{250};
/// How much of the time spent, and how many cases of the reports, a kill can lose.
constexpr Seconds kSpentPeriod{1};
constexpr Seconds kCheckpointPeriod{10};

/// A target may compile its kernels for minutes, as it loads or in its first calls.
void prepare(RunListener& listener, const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  run_jobs(
      1, [&](std::size_t /*job*/) { work(); },
      [&] { listener.progressed({.elapsed = Clock::now() - start, .preparing = true}); });
}

class Supervisor {
 public:
  Supervisor(Roster& roster, Recorder& recorder, RunListener& listener, const ReportFolder* folder)
      : roster_(roster),
        recorder_(recorder),
        listener_(listener),
        folder_(folder),
        plan_(recorder.plan()),
        earlier_(recorder.read(std::mem_fn(&History::seconds))),
        cases_(
            roster, recorder, [this] { return elapsed(); },
            [this](const Entry& entry) { announce(entry); }) {}

  Report run(const Invocation& invocation) && {
    recorder_.add(Opening{invocation, first_worker().catalog().libtorch, roster_.devices()});
    recorder_.guarded("while reading versions", [&] { note_build(); });
    recorder_.checkpoint();
    listener_.started(recorder_.read(std::mem_fn(&History::report)));
    prepare(listener_, [&] { recorder_.guarded("while warming up", [&] { warm(); }); });
    in_every_job([&](std::size_t job) { cases_.work(job); }, [&] { return progress(); });
    if (!recorder_.is_stopping()) examine_failures();
    recorder_.guarded("while reading versions", [&] { note_build(); });
    if (stop_requested()) recorder_.note_trouble(Abandoned().what());
    note_spent();
    return recorder_.finish();
  }

 private:
  Worker& first_worker() { return roster_.worker(0, plan_.lanes.front().device); }
  [[nodiscard]] Seconds elapsed() const { return earlier_ + (Clock::now() - start_); }

  [[nodiscard]] RunProgress progress() const {
    const Counts counts = recorder_.read([](const History& history) { return history.counts(); });
    return {counts.total(), cases_.size(), counts.failed};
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
      Worker& worker = roster_.worker(0, plan_.lanes[lane].device);
      const auto taken = worker.warm(plan_.lanes[lane].op);
      if (!taken) cases_.allow_one_hang(lane);
      if (!taken || worker.launches_nothing(plan_.lanes[lane].op)) cases_.leave_unsearched(lane);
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
    run_jobs(roster_.jobs(), work, [&] {
      if (Clock::now() - noted_ >= kSpentPeriod) note_spent();
      if (Clock::now() - checkpointed_ >= kCheckpointPeriod) {
        recorder_.checkpoint();
        checkpointed_ = Clock::now();
      }
      const std::scoped_lock lock(mutex_);
      RunProgress now = progress();
      now.elapsed = elapsed();
      listener_.progressed(now);
    });
  }

  void announce(const Entry& entry) {
    const std::scoped_lock lock(mutex_);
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
        recorder_.guarded("while shrinking",
                          [&] { examine(how, failing[i], recorder_.read(known)); });
      }
    };
    in_every_job(work, [&] { return RunProgress{done, failing.size(), progress().failed, true}; });
  }

  Roster& roster_;
  Recorder& recorder_;
  RunListener& listener_;
  const ReportFolder* folder_;
  const Plan& plan_;
  Seconds earlier_;  ///< Spent before the run was resumed.
  Clock::time_point start_ = Clock::now();
  Clock::time_point noted_ = start_;
  Clock::time_point checkpointed_ = start_;
  CaseLoop cases_;
  std::mutex mutex_;  ///< Guards the listener.
};

void require_none(const std::vector<std::string>& lines, const ReportFolder& folder) {
  if (lines.empty()) return;
  throw UsageError(fmt::format("cannot resume the run in '{}': {}",
                               printable(folder.path().string()), fmt::join(lines, "; ")));
}

}  // namespace

void run_jobs(std::size_t count, const std::function<void(std::size_t)>& work,
              const std::function<void()>& tick) {
  std::vector<std::future<void>> jobs(count);
  for (std::size_t job = 0; job < count; ++job)
    jobs[job] = std::async(std::launch::async, work, job);
  for (auto& job : jobs) {
    while (job.wait_for(kProgressPeriod) != std::future_status::ready) tick();
    job.get();
  }
}

Report run(const Installation& installation, const RunOptions& options, RunListener& listener,
           ReportFolder* folder) {
  std::vector<CaseFile> files = read_saved_cases(installation, options);
  std::vector<std::string> wanted = options.ops;
  for (const CaseFile& file : files) wanted.push_back(file.saved.subject.op);
  std::optional<Roster> roster;
  prepare(listener, [&] { roster.emplace(installation, options, wanted); });
  Recorder recorder(make_plan(options, roster->devices(), std::move(files),
                              roster->worker(0, roster->devices().front().name)),
                    folder);
  return Supervisor(*roster, recorder, listener, folder).run(options.invocation);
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
