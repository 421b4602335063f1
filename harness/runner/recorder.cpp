#include "harness/runner/recorder.hpp"

#include "harness/runner/stop.hpp"

namespace wavecheck {

Recorder::Recorder(const Plan& plan, ReportFolder* folder) : folder_(folder), history_(plan) {
  if (folder == nullptr) return;
  folder->set_aside_earlier_run();
  journal_.emplace(folder->path(), plan);
  folder->reserve_room();
}

Recorder::Recorder(JournalReader reader, ReportFolder& folder)
    : folder_(&folder), history_(reader.plan()) {
  reader.read([&](const Line& line) { history_.add(line); });
  journal_.emplace(reader);
  folder.reserve_room();
}

template <typename Write>
bool Recorder::try_writing(Write write) {
  if (folder_ == nullptr) return true;
  try {
    write();
    return true;
  } catch (const std::system_error& error) {
    const std::scoped_lock lock(mutex_);
    note_trouble(error.what());
    folder_->release_room();
    return false;
  }
}

bool Recorder::add(const Line& line) {
  const std::scoped_lock lock(mutex_);
  const auto append = [&] { journal_->append(line); };
  if (!try_writing(append)) try_writing(append);  // Now in the room that was reserved.
  return history_.add(line);
}

void Recorder::add_blocks(Blocks blocks) {
  if (blocks.news.empty()) return;
  const std::scoped_lock lock(mutex_);
  Blocks unknown = history_.blocks().unknown_part(std::move(blocks));
  if (!unknown.news.empty()) add(std::move(unknown));
}

void Recorder::add_kernels(Kernels kernels) {
  if (kernels.news.empty()) return;
  const std::scoped_lock lock(mutex_);
  Kernels unknown = history_.searches().unknown_part(std::move(kernels));
  if (!unknown.news.empty()) add(std::move(unknown));
}

void Recorder::note_trouble(const std::string& what) {
  const std::scoped_lock lock(mutex_);
  if (trouble_.empty()) trouble_ = what;
}

bool Recorder::is_stopping() const {
  const std::scoped_lock lock(mutex_);
  return stop_requested() || !trouble_.empty();
}

void Recorder::guarded(const std::string& where, const std::function<void()>& work) {
  try {
    if (!is_stopping()) work();
  } catch (const Abandoned& stop) {
    if (stop_requested()) note_trouble(stop.what());
  } catch (const UsageError& error) {
    const std::scoped_lock lock(mutex_);
    if (trouble_.empty()) mistake_.emplace(error.what() + (", " + where));
    note_trouble(error.what() + (", " + where));
  } catch (const std::exception& error) {
    note_trouble(error.what() + (", " + where));
  }
}

void Recorder::checkpoint() {
  try_writing([&] {
    journal_->sync();
    folder_->write_reports(read(std::mem_fn(&History::report)));
  });
}

Report Recorder::finish() {
  if (folder_ != nullptr) folder_->release_room();
  const auto end = [&] {
    const Ending ending{trouble_};
    add(ending);
    try_writing([&] { journal_->sync(); });
    const Report report = history_.report();
    try_writing([&] { folder_->write(report); });
    return trouble_ == ending.trouble;
  };
  // A run whose ending or reports were not written is not complete.
  if (!end()) end();
  if (mistake_) throw UsageError(*mistake_);
  return history_.report();
}

}  // namespace wavecheck
