#include "harness/runner/search_queue.hpp"

#include "harness/results/journal/schedule.hpp"

namespace wavecheck {
namespace {

/// A plain fault is met in fewer cases, and a short time limit should not go into searching.
constexpr std::uint64_t kCasesBeforeSearching = 20;

}  // namespace

SearchQueue::SearchQueue(Roster& roster, Recorder& recorder)
    : roster_(roster),
      recorder_(recorder),
      plan_(recorder.plan()),
      next_number_(plan_.shard.index - 1) {
  recorder.read([&](const History& history) {
    for (const auto& [place, task] : history.sought()) cases_.push_back(task);
  });
}

void SearchQueue::reach(std::uint64_t index) {
  if (index >= kCasesBeforeSearching)
    make_due(1 + (index - kCasesBeforeSearching) / kCasesPerSearch);
}

void SearchQueue::reach_the_end() {
  make_due(plan_.searches.value_or(0));
}

void SearchQueue::make_due(std::uint64_t rounds) {
  const std::uint64_t end = std::min(rounds, plan_.searches.value_or(rounds)) * plan_.lanes.size();
  for (; next_number_ < end; next_number_ += plan_.shard.count) {
    const std::size_t lane = next_number_ % plan_.lanes.size();
    const auto is_done = [&](const History& history) {
      return history.searches().has(next_number_);
    };
    if (plan_.lanes[lane].is_searched && !left_out_.contains(lane) && !recorder_.read(is_done))
      due_.push_back(next_number_);
  }
}

std::optional<SearchQueue::Turn> SearchQueue::begin(std::size_t job) {
  for (auto number = due_.begin(); number != due_.end(); ++number) {
    const std::size_t lane = *number % plan_.lanes.size();
    const Turn turn{*number, lane, &roster_.scout(job, plan_.lanes[lane].device)};
    if (!busy_.insert(turn.worker).second) continue;
    due_.erase(number);
    return turn;
  }
  return std::nullopt;
}

void SearchQueue::end(const Turn& turn, std::optional<SearchResult> result) {
  busy_.erase(turn.worker);
  if (!result) return;
  const Searched line{turn.number, std::move(*result)};
  recorder_.add(line);
  std::ranges::move(line.tasks(plan_), std::back_inserter(cases_));
}

std::optional<Task> SearchQueue::next_case() {
  if (cases_.empty()) return std::nullopt;
  Task task = std::move(cases_.front());
  cases_.pop_front();
  return task;
}

}  // namespace wavecheck
