// Child processes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/worker/protocol/channel.hpp"
#include "harness/worker/protocol/step_board.hpp"

namespace wavecheck {

/// A worker process. It has a process group of its own, so Ctrl-C reaches only the supervisor, and
/// whatever a target starts ends with it.
class Process {
 public:
  explicit Process(const std::filesystem::path& program);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { end(); }

  [[nodiscard]] pid_t id() const { return pid_; }
  Channel& channel() { return channel_; }
  StepBoard& board() { return board_; }

  /// Ends it if it still runs, and says how it ended: "SIGSEGV", "exit status 1". It gets SIGTERM
  /// and a few seconds to clean up, and then SIGKILL.
  std::string end();

  /// Whether programs that it started have worked for a fair part of `period` since the last call,
  /// or one that another worker started is running. A target may wait for what another compiles.
  bool awaits_programs(std::chrono::duration<double> period);

  /// The whole lines that it has filed since the last call. It must be idle, or have ended.
  std::vector<std::string> take_filed();

  /// The last lines that it has printed since `forget_output`.
  [[nodiscard]] std::string output_tail() const;
  void forget_output();
  /// Gives back the memory of all but those lines, since a target may print without end.
  void trim_output();

 private:
  Process(const std::filesystem::path& program, const Descriptor& board_file);

  Descriptor output_;
  Descriptor answers_;
  StepBoard board_;
  Channel channel_{Descriptor()};
  pid_t pid_ = 0;
  std::chrono::duration<double> programs_time_{0};  ///< At the last `awaits_programs`.
};

std::string host_name();

/// What a command prints. Empty if it fails.
std::string output_of(std::vector<std::string> words);

/// Runs a command to its end, with its output on our standard error. Returns whether it succeeded.
bool run_command(std::vector<std::string> words);

}  // namespace wavecheck
