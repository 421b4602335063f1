#include "harness/runner/case_loop.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/token.hpp"

namespace wavecheck {
namespace {

using Clock = std::chrono::steady_clock;

/// Each costs a whole timeout, and a target that hangs this often would take hours to say no more.
constexpr int kMostHangs = 5;
/// A full case takes minutes, which a shorter budget would take from all the other operators.
constexpr double kLeastTimeForFullCases = 1800;
/// With so many in a request, waking the worker no longer shows in the time.
constexpr std::size_t kMostHeld = 128;

}  // namespace

CaseLoop::CaseLoop(Roster& roster, Recorder& recorder, std::function<Seconds()> elapsed,
                   std::function<void(const Entry&)> announce)
    : roster_(roster),
      recorder_(recorder),
      plan_(recorder.plan()),
      elapsed_(std::move(elapsed)),
      announce_(std::move(announce)),
      schedule_(plan_),
      searches_(roster, recorder),
      most_hangs_(plan_.lanes.size(), kMostHangs) {}

std::optional<std::uint64_t> CaseLoop::size() const {
  const std::optional<std::uint64_t> scheduled = schedule_.size();
  if (!scheduled) return std::nullopt;
  return *scheduled +
         recorder_.read([](const History& history) { return history.searches().cases(); });
}

bool CaseLoop::is_out_of_time() const {
  return plan_.time && elapsed_().count() >= *plan_.time;
}

/// A time limit cuts no saved case, and comes only once every operator has had a generated one.
bool CaseLoop::is_late(const Task& task) const {
  return (task.seed ? task.index > 0 : task.is_sought()) && is_out_of_time();
}

bool CaseLoop::has_given_up(std::size_t lane) const {
  return recorder_.read([&](const History& history) { return history.ledger(lane).hangs(); }) >=
         most_hangs_[lane];
}

/// With no end to the cases, counting each as skipped would only fill the disk.
bool CaseLoop::is_passed_over(const Task& task) const {
  return !plan_.cases && has_given_up(task.lane);
}

std::optional<Task> CaseLoop::next_task() {
  const std::scoped_lock lock(mutex_);
  while (std::optional<Task> task = searches_.next_case()) {
    if (!is_late(*task) && !is_passed_over(*task)) return task;
  }
  std::set<std::size_t> passed_over;
  while (std::optional<Task> task = schedule_.next()) {
    if (recorder_.is_stopping() || is_late(*task) || passed_over.size() == plan_.lanes.size())
      return std::nullopt;
    if (task->seed && task->theme == Theme::none) searches_.reach(task->index);
    if (is_passed_over(*task)) {
      passed_over.insert(task->lane);
    } else if (!recorder_.read([&](const History& history) { return history.has(task->place); })) {
      return task;
    }
  }
  searches_.reach_the_end();
  return std::nullopt;
}

bool CaseLoop::search(std::size_t job) {
  std::unique_lock lock(mutex_);
  const auto turn = is_out_of_time() ? std::nullopt : searches_.begin(job);
  if (!turn) return false;
  lock.unlock();
  const std::string& op = plan_.lanes[turn->lane].op;
  std::optional<SearchResult> result;
  recorder_.guarded("while seeking the thresholds of " + op, [&] {
    const std::uint64_t seed = search_seed(plan_.seed, turn->number / plan_.lanes.size());
    if (!has_given_up(turn->lane)) result = turn->worker->search(op, seed, plan_.tier);
  });
  lock.lock();
  searches_.end(*turn, std::move(result));
  return true;
}

/// A job holds about as many tasks as its worker gets through in one request.
void CaseLoop::work(std::size_t job) {
  std::deque<Task> held;
  for (std::size_t wanted = 1; !recorder_.is_stopping();) {
    std::erase_if(held, [&](const Task& task) { return is_late(task) || is_passed_over(task); });
    search(job);
    while (held.empty() || (held.size() < wanted && !needs_own_turn(source_of(held.back())))) {
      const std::optional<Task> task = next_task();
      if (!task) break;
      held.push_back(*task);
    }
    if (held.empty() && search(job)) continue;
    if (held.empty()) return;
    const std::size_t before = held.size();
    const Clock::time_point start = Clock::now();
    try {
      check_some(job, held);
    } catch (...) {
      recorder_.guarded("in " + held.front().origin(plan_).name(), [] { throw; });
      held.pop_front();
    }
    const bool was_quick = Clock::now() - start < protocol::kCheckingTime;
    wanted = std::min((was_quick ? 2 : 1) * (before - held.size()), kMostHeld);
  }
}

std::optional<Entry> CaseLoop::given_up(const Task& task) const {
  if (!has_given_up(task.lane)) return std::nullopt;
  return Entry{task, {.message = "the target had hung " + counted(most_hangs_[task.lane], "time")}};
}

bool CaseLoop::may_test_a_waiver(const Entry& entry) const {
  return !plan_.waivers.empty() &&
         recorder_.read([&](const History& history) { return history.may_test_a_waiver(entry); });
}

bool CaseLoop::may_be_excused(const Entry& entry) const {
  const auto is_excuse = [&](const Waiver& waiver) {
    return contains(waiver.kinds, kUncheckedKind) &&
           waiver.concerns(plan_.lanes[entry.task.lane].op, plan_.setup_of(entry.task.lane));
  };
  return std::ranges::any_of(plan_.waivers, is_excuse) &&
         !unchecked_properties(plan_, entry, /*is_waived=*/false).empty();
}

protocol::Source CaseLoop::source_of(const Task& task) const {
  if (task.is_sought()) return decode_token(task.token).subject;
  return task.seed ? protocol::Source(*task.origin(plan_).seed) : plan_.saved[task.index].subject;
}

/// Records the first task or the first few, and takes them out. One that has a stand-in is not
/// recorded, and comes back as that. What it throws is about the one that is first then.
void CaseLoop::check_some(std::size_t job, std::deque<Task>& tasks) {
  const Task first = tasks.front();
  std::vector sources{source_of(first)};
  const bool is_full = protocol::strength_of(sources.front()) == Strength::full;
  std::optional<Entry> skipped = given_up(first);
  if (!skipped && is_full && plan_.time.value_or(kLeastTimeForFullCases) < kLeastTimeForFullCases) {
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
  const bool is_alone = needs_own_turn(sources.front());
  for (auto task = tasks.begin() + 1; task != tasks.end() && !is_alone; ++task) {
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
    // Before the case's own line, so that a kill between the two loses nothing.
    recorder_.add_blocks({device, std::exchange(checked.blocks, {})});
    recorder_.add_kernels({std::exchange(checked.kernels, {})});
    if (checked.stand_in) {
      tasks.push_back(tasks.front());
      tasks.back().narrowing = *checked.stand_in;
    } else {
      record(entry_for(worker, tasks.front(), std::move(checked)));
    }
    tasks.pop_front();
  }
  if (answers.error) std::rethrow_exception(answers.error);
}

Entry CaseLoop::entry_for(Worker& worker, const Task& task, protocol::Checked checked) {
  const protocol::Source source = source_of(task);
  const bool is_full = protocol::strength_of(source) == Strength::full;
  Entry entry{task, std::move(checked.verdict), checked.traits};
  entry.work = checked.work;
  entry.dtype = std::move(checked.dtype);
  entry.launched_nothing = checked.launched_nothing;
  Verdict& verdict = entry.verdict;
  const bool is_unmet = plan_.tier == Tier::release && is_full &&
                        verdict.outcome != Outcome::passed && verdict.outcome != Outcome::failed &&
                        verdict.message != kNoPropertyApplies;
  const bool needs_subject = !verdict.kind.empty() || is_unmet || may_be_excused(entry);
  if (!needs_subject && !may_test_a_waiver(entry)) return entry;

  // A target that no longer loads is trouble for the whole run.
  if (verdict.outcome == Outcome::failed || is_unmet) worker.catalog();
  try {
    entry.subject = worker.resolve(source);
  } catch (const Unavailable& reason) {
    // An operator's own source tries its samples as it draws, and may die of one.
    if (verdict.outcome != Outcome::failed) return entry;
    return {task, {.message = fmt::format("the case cannot be drawn: {}", reason.what())}};
  }
  if (is_unmet) verdict.kind = kSkippedKind;
  if (!needs_subject && !may_test_a_waiver(entry)) entry.subject.reset();
  if (!needs_subject) return entry;
  entry.device = worker.setup().device;
  if (verdict.kind.empty()) return entry;
  if (verdict.is(FindingKind::kLosesWorker)) {
    const TensorSpec& main = entry.subject->tensors.front();
    entry.work = element_count(main.shape);
    entry.dtype = name_of(main.dtype);
  }
  entry.gpu = worker.gpu();
  if (waiver_for(entry, plan_, plan_.waivers, plan_.day)) worker.disregard_failure();
  return entry;
}

void CaseLoop::record(Entry entry) {
  const std::scoped_lock lock(mutex_);
  // One that was under way when the last hang came in counts like those that never started.
  if (entry.verdict.kind == "hang") entry = given_up(entry.task).value_or(entry);
  if (recorder_.add(entry)) announce_(entry);
}

}  // namespace wavecheck
