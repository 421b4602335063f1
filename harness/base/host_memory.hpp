// The host's memory, and the limits that a container, Slurm or systemd puts on this process.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace wavecheck {

/// The process's own control group and its ancestors, in either version of the interface.
class ControlGroups {
 public:
  /// `root` is where /proc and /sys are. Finding the groups is the slow part: keep the object.
  explicit ControlGroups(const std::string& root = "");

  /// What the tightest limit leaves now, or the largest size if there is none. Page cache counts
  /// towards a limit too, but gives way.
  [[nodiscard]] std::size_t room() const;

 private:
  struct Group {
    std::string limit_file;
    std::string usage_file;
    bool is_first_version = false;
  };
  std::vector<Group> groups_;
};

/// The memory that this process could still touch, within its container's limit if it has one.
std::size_t available_host_bytes();

std::size_t total_host_bytes();

}  // namespace wavecheck
