// The machine's processes at one moment, as /proc lists them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <vector>

namespace wavecheck {

/// It goes by parents and not by groups, since Ninja gives each compiler a group of its own.
class ProcessTree {
 public:
  ProcessTree();

  [[nodiscard]] std::vector<pid_t> children(pid_t parent) const;

  /// The processor time of a process's descendants, those that have ended included.
  [[nodiscard]] std::chrono::duration<double> time_below(pid_t ancestor) const;

  /// Whether one of its descendants is on a processor, or waiting for one or for a disk.
  [[nodiscard]] bool is_running_below(pid_t ancestor) const;

 private:
  struct Entry {
    pid_t parent = 0;
    bool is_running = false;
    std::chrono::duration<double> own_time{0};
    std::chrono::duration<double> ended_time{0};  ///< Of the children that it has waited for.
  };

  std::map<pid_t, Entry> entries_;
};

}  // namespace wavecheck
