#include "harness/emulator/runtime/streams.hpp"

#include <utility>

namespace wavecheck::emulator {

Stream& Streams::create(bool blocking) {
  Stream& stream = *all_.emplace_back(std::make_shared<Stream>());
  stream.number = created_++;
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
    const bool one_is_null = (&stream == null_.get()) != (other == null_);
    if (one_is_null && stream.blocking && other->blocking && !other->tasks.empty()) {
      task.after.push_back(other->end());
    }
  }
  stream.tasks.push_back(std::move(task));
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

void Streams::run(Stream& stream) {
  if (&stream == null_.get()) submit(stream, {});
  run_until(stream.end());
}

void Streams::run_all() {
  // A copy, since a host function may create or destroy streams.
  for (const auto& stream : std::vector(all_)) run_until(stream->end());
}

}  // namespace wavecheck::emulator
