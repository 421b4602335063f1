// Which of a run's searches for thresholds are due, and the cases that they have given.
//
// Search N is for lane N modulo the number of lanes, and shard I takes every search of its own
// number with all of that search's cases. So no shard needs another's.
#pragma once

#include <deque>
#include <optional>
#include <set>

#include "harness/runner/recorder.hpp"
#include "harness/runner/roster.hpp"

namespace wavecheck {

/// One thread at a time may use it.
class SearchQueue {
 public:
  /// It starts with the cases that the recorder's history still lacks.
  SearchQueue(Roster& roster, Recorder& recorder);

  /// For a lane whose target launches nothing.
  void leave_out(std::size_t lane) { left_out_.insert(lane); }
  /// A generated case of this index has had its turn.
  void reach(std::uint64_t index);
  /// The last has.
  void reach_the_end();

  struct Turn {
    std::uint64_t number;
    std::size_t lane;
    Worker* worker;
  };
  /// A search that is due, and whose worker is free. That is then busy until `end`.
  std::optional<Turn> begin(std::size_t job);
  /// With a result, records it and queues its cases.
  void end(const Turn& turn, std::optional<SearchResult> result);

  std::optional<Task> next_case();

 private:
  void make_due(std::uint64_t rounds);

  Roster& roster_;
  Recorder& recorder_;
  const Plan& plan_;
  std::uint64_t next_number_;
  std::set<std::size_t> left_out_;
  std::deque<std::uint64_t> due_;
  std::set<const Worker*> busy_;
  std::deque<Task> cases_;
};

}  // namespace wavecheck
