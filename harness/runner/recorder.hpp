// A run's history, kept in step with its folder.
#pragma once

#include <functional>
#include <mutex>

#include "harness/base/errors.hpp"
#include "harness/results/journal/history.hpp"
#include "harness/results/journal/journal.hpp"
#include "harness/results/report/folder.hpp"

namespace wavecheck {

/// Several threads may use it at once. If the folder cannot be written, the history goes on in
/// memory and the run has trouble.
class Recorder {
 public:
  /// Starts a run. With no folder, nothing is written. Throws std::system_error.
  Recorder(const Plan& plan, ReportFolder* folder);
  /// Takes up the run in the folder.
  Recorder(JournalReader reader, ReportFolder& folder);

  [[nodiscard]] const Plan& plan() const { return history_.plan(); }

  /// Returns what History::add does.
  bool add(const Line& line);
  /// These add the part that the history lacks, if there is one.
  void add_blocks(Blocks blocks);
  void add_kernels(Kernels kernels);

  template <typename Read>
  auto read(Read reader) const {
    const std::scoped_lock lock(mutex_);
    return reader(history_);
  }

  /// The first trouble ends the run.
  void note_trouble(const std::string& what);
  /// For trouble, or because a stop was requested.
  [[nodiscard]] bool is_stopping() const;
  /// Does `work` unless the run is stopping. Whatever goes wrong in it ends the run, and not the
  /// program.
  void guarded(const std::string& where, const std::function<void()>& work);

  /// Writes the reports of the run so far, which are what a kill leaves.
  void checkpoint();
  /// Ends the run, and writes the folder. Then throws the UsageError that ended it, if one did.
  Report finish();

 private:
  template <typename Write>
  bool try_writing(Write write);

  ReportFolder* folder_;
  mutable std::recursive_mutex mutex_;
  History history_;
  std::optional<JournalWriter> journal_;
  std::string trouble_;
  std::optional<UsageError> mistake_;
};

}  // namespace wavecheck
