// Queues of deferred work. Nothing runs until the host waits for it, and then only what the wait
// depends on, so work on the wrong stream is reliably late.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace wavecheck::emulator {

struct Stream;

/// The moment when a stream has finished its first `count` tasks. With no stream, it has passed.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t count = 0;
};

struct Stream : std::enable_shared_from_this<Stream> {
  struct Task {
    std::vector<Mark> after;
    std::function<void()> work;
  };

  std::uint64_t number = 0;
  bool blocking = true;  ///< It is ordered with the null stream.
  bool destroyed = false;
  int priority = 0;
  std::deque<Task> tasks;
  std::uint64_t finished = 0;

  /// The end of all that has been submitted so far.
  [[nodiscard]] Mark end() { return {shared_from_this(), finished + tasks.size()}; }
};

struct StreamEvent {
  using Clock = std::chrono::steady_clock;

  Mark mark;
  bool timed = true;
  /// Shared with the work that sets it, which may outlive the event or be replaced in it.
  std::shared_ptr<Clock::time_point> reached;
};

class Streams {
 public:
  Streams() : null_(create(true).shared_from_this()) {}

  [[nodiscard]] Stream& null() { return *null_; }
  Stream& create(bool blocking);
  /// Work that it still holds runs when the device is next waited for.
  void destroy(Stream& stream);
  /// Null if `handle` is not the address of a live stream.
  [[nodiscard]] Stream* find(const void* handle) const;

  /// `work`, which may be empty, runs after the stream's earlier work and after `after`.
  void submit(Stream& stream, std::function<void()> work, Mark after = {});

  static void run_until(const Mark& mark);
  void run(Stream& stream);
  void run_all();

 private:
  std::vector<std::shared_ptr<Stream>> all_;  ///< In the order of creation, which replays.
  std::uint64_t created_ = 0;
  std::shared_ptr<Stream> null_;
};

}  // namespace wavecheck::emulator
