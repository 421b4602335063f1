#include "harness/emulator/runtime/streams.hpp"

#include <algorithm>
#include <utility>

namespace wavecheck::emulator {

Streams::Streams() {
  for (int ordinal = 0; ordinal < kDeviceCount; ++ordinal) {
    const OnDevice on(ordinal);
    nulls_.at(ordinal) = &create(true);
    null().is_null = true;
  }
}

Stream& Streams::create(bool blocking) {
  Stream& stream = *all_.emplace_back(std::make_shared<Stream>());
  stream.number = created_++;
  stream.ordinal = current_ordinal();
  stream.blocking = blocking;
  return stream;
}

void Streams::destroy(Stream& stream) {
  stream.destroyed = true;
  std::erase_if(all_, [](const auto& each) { return each->destroyed && each->tasks.empty(); });
}

Stream* Streams::find(const void* handle) const {
  for (const auto& stream : all_) {
    if (stream.get() == handle && !stream->destroyed) return stream.get();
  }
  return nullptr;
}

void Streams::submit(Stream& stream, std::function<void()> work, Mark after) {
  Stream::Task task{{}, std::move(work)};
  if (after.stream) task.after.push_back(std::move(after));
  // The null stream waits for every blocking stream, and they wait for it.
  for (const auto& other : all_) {
    const bool one_is_null = stream.is_null != other->is_null;
    if (one_is_null && stream.ordinal == other->ordinal && stream.blocking && other->blocking) {
      task.after.push_back(other->end());
    }
  }
  stream.past.add(waited_for_);
  for (const Mark& earlier : task.after) stream.past.add(earlier.past);
  stream.past.until[stream.number] = ++submitted_;
  stream.tasks.push_back(std::move(task));
}

void Streams::submit(Stream& stream, std::string_view name, std::function<void(const Work&)> work) {
  submit(stream, {});
  Work told{name, {stream.number, submitted_}, stream.past};
  if (call_ && in_call()) {
    told.tie = stream.past.holds(call_->start) ? Work::Tie::kOrdered : Work::Tie::kEarly;
    told.call_start = call_->start.number;
  }
  stream.tasks.back().work = [this, told = std::move(told), work = std::move(work)]() mutable {
    // Work that runs before the call ends has been waited for.
    if (told.tie == Work::Tie::kOrdered && call_ && call_->end && !call_->end->holds(told.ticket)) {
      told.tie = Work::Tie::kUnjoined;
    }
    told.has_company = (call_ && call_->stream->number != told.ticket.stream) ||
                       std::ranges::any_of(all_, [&](const auto& other) {
                         return other->number != told.ticket.stream && !other->tasks.empty();
                       });
    work(told);
  };
}

void Streams::run_until(const Mark& mark) {
  while (mark.stream && mark.stream->finished < mark.count) {
    const Stream::Task task = std::move(mark.stream->tasks.front());
    mark.stream->tasks.pop_front();
    ++mark.stream->finished;
    for (const Mark& earlier : task.after) run_until(earlier);
    if (task.work) task.work();
  }
}

void Streams::run(const Mark& mark) {
  run_until(mark);
  if (in_call()) waited_for_.add(mark.past);
}

void Streams::run(Stream& stream) {
  if (stream.is_null) submit(stream, {});
  run(stream.end());
}

void Streams::run_all() {
  // A copy, since a host function may create or destroy streams.
  std::vector streams = all_;
  // The caller's stream goes last, so that stray work is met before what it spoils.
  const Stream* last = call_ ? call_->stream.get() : nullptr;
  std::ranges::stable_partition(streams, [&](const auto& each) { return each.get() != last; });
  const Past everything{submitted_};
  for (const auto& stream : streams) run_until(stream->end());
  if (in_call()) waited_for_.add(everything);
}

void Streams::begin_call(Stream& stream, bool concurrent) {
  end_call();
  run_all();
  if (!concurrent) waited_for_ = {submitted_};
  submit(stream, {});
  call_ = {stream.shared_from_this(), {stream.number, submitted_}};
}

Stream* Streams::end_call() {
  if (!call_ || call_->end) return nullptr;
  call_->end.emplace(call_->stream->past).add(waited_for_);
  return call_->stream.get();
}

}  // namespace wavecheck::emulator
