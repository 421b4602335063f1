// Queues of deferred work. Nothing runs until the host waits for it, and then only what the wait
// depends on, so work on the wrong stream is reliably late.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "harness/emulator/ordinals.hpp"
#include "harness/emulator/work.hpp"

namespace wavecheck::emulator {

struct Stream;

/// The moment when a stream has finished its first `count` tasks. With no stream, it has passed.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t count = 0;
  Past past = {};  ///< What is over by then.
};

struct Stream : std::enable_shared_from_this<Stream> {
  struct Task {
    std::vector<Mark> after;
    std::function<void()> work;
  };

  std::uint64_t number = 0;
  int ordinal = 0;  ///< Of its device.
  bool is_null = false;
  bool blocking = true;  ///< It is ordered with its device's null stream.
  bool destroyed = false;
  int priority = 0;
  std::deque<Task> tasks;
  std::uint64_t finished = 0;
  Past past;  ///< What is over once its last task is.

  /// The end of all that has been submitted so far.
  [[nodiscard]] Mark end() { return {shared_from_this(), finished + tasks.size(), past}; }
};

struct StreamEvent {
  using Clock = std::chrono::steady_clock;

  Mark mark;
  int ordinal = 0;
  std::uint64_t capture =
      0;  ///< In which it was last recorded. `mark` then counts a graph's nodes.
  bool timed = true;
  /// Shared with the work that sets it, which may outlive the event or be replaced in it.
  std::shared_ptr<Clock::time_point> reached;
};

class Streams {
 public:
  Streams();

  // Of the current device.
  [[nodiscard]] Stream& null() { return *nulls_.at(current_ordinal()); }
  Stream& create(bool blocking);

  /// Work that it still holds runs when the device is next waited for.
  void destroy(Stream& stream);
  /// Null if `handle` is not the address of a live stream.
  [[nodiscard]] Stream* find(const void* handle) const;

  /// `work`, which may be empty, runs after the stream's earlier work and after `after`.
  void submit(Stream& stream, std::function<void()> work, Mark after = {});

  /// The same for work that observers are told of: `work` hears how it is ordered.
  void submit(Stream& stream, std::string_view name, std::function<void(const Work&)> work);

  // The host waits. What a library submits afterwards is ordered behind what it waited for.
  void run(const Mark& mark);
  void run(Stream& stream);
  void run_all();

  // calls.hpp describes these.
  void begin_call(Stream& stream, bool concurrent);
  /// Gives the call's stream, or null if no call was under way.
  Stream* end_call();
  void step_outside_call() { ++steps_outside_; }
  void step_back() { --steps_outside_; }
  [[nodiscard]] bool is_outside_call() const { return steps_outside_ > 0; }
  [[nodiscard]] bool in_call() const { return call_ && !call_->end && steps_outside_ == 0; }

 private:
  struct Call {
    std::shared_ptr<Stream> stream;
    Ticket start;                            ///< Stands for the caller's earlier work.
    std::optional<Past> end = std::nullopt;  ///< What the caller's later work waits for.
  };

  static void run_until(const Mark& mark);

  std::optional<Call> call_;  ///< The latest.
  int steps_outside_ = 0;
  Past waited_for_;  ///< By the library's host code, or by the caller before the call.
  std::uint64_t submitted_ = 0;
  std::vector<std::shared_ptr<Stream>> all_;  ///< In the order of creation, which replays.
  std::uint64_t created_ = 0;
  std::array<Stream*, kDeviceCount> nulls_ = {};
};

}  // namespace wavecheck::emulator
