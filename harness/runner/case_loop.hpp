// Hands a run's cases to its workers, and records their verdicts.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "harness/results/journal/schedule.hpp"
#include "harness/runner/recorder.hpp"
#include "harness/runner/roster.hpp"
#include "harness/runner/search_queue.hpp"

namespace wavecheck {

class CaseLoop {
 public:
  /// `elapsed` is the run's time so far. `announce` hears of the first failure of each symptom.
  CaseLoop(Roster& roster, Recorder& recorder, std::function<Seconds()> elapsed,
           std::function<void(const Entry&)> announce);

  /// With the cases that searches have given so far.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  /// For a lane whose target hung while warming up. Before any job works.
  void allow_one_hang(std::size_t lane) { most_hangs_[lane] = 1; }
  /// For a lane whose target launches nothing. Before any job works.
  void leave_unsearched(std::size_t lane) { searches_.leave_out(lane); }
  /// Until no case is left, or the run stops. Each job calls it on a thread of its own.
  void work(std::size_t job);

 private:
  [[nodiscard]] bool is_out_of_time() const;
  [[nodiscard]] bool is_late(const Task& task) const;
  [[nodiscard]] bool has_given_up(std::size_t lane) const;
  [[nodiscard]] bool is_passed_over(const Task& task) const;
  std::optional<Task> next_task();
  /// Returns false if none is due, or none that this job can take.
  bool search(std::size_t job);
  [[nodiscard]] std::optional<Entry> given_up(const Task& task) const;
  [[nodiscard]] bool may_test_a_waiver(const Entry& entry) const;
  [[nodiscard]] bool may_be_excused(const Entry& entry) const;
  [[nodiscard]] protocol::Source source_of(const Task& task) const;
  void check_some(std::size_t job, std::deque<Task>& tasks);
  Entry entry_for(Worker& worker, const Task& task, protocol::Checked checked);
  void record(Entry entry);

  Roster& roster_;
  Recorder& recorder_;
  const Plan& plan_;
  std::function<Seconds()> elapsed_;
  std::function<void(const Entry&)> announce_;
  Schedule schedule_;
  SearchQueue searches_;
  std::vector<int> most_hangs_;  ///< For each lane.
  std::mutex mutex_;             ///< Guards the schedule, the searches and the count of hangs.
};

}  // namespace wavecheck
