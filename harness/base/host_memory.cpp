#include "harness/base/host_memory.hpp"

#include <unistd.h>
#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <sstream>

namespace wavecheck {
namespace {

/// Version 1 spells "no limit" as a number near 2^63.
constexpr std::size_t kNoLimit = std::size_t{1} << 62U;

bool lists_memory(const std::string& commas) {
  return ("," + commas + ",").find(",memory,") != std::string::npos;
}

/// So that the root, "/", is empty and every group's path is its parent's and "/name".
std::string without_last_slash(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path;
}

/// mountinfo writes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string field) {
  for (std::size_t at = 0; at + 3 < field.size(); ++at) {
    if (field[at] == '\\')
      field.replace(at, 4, 1, static_cast<char>(std::stoi(field.substr(at + 1, 3), nullptr, 8)));
  }
  return field;
}

/// From lines of the form NUMBER:CONTROLLERS:PATH. Version 2 lists no controllers.
std::optional<std::string> own_group(const std::string& root, bool is_first_version) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(file, number, ':') &&
                                              std::getline(file, controllers, ':') &&
                                              std::getline(file, path);) {
    if (is_first_version ? lists_memory(controllers) : controllers.empty())
      return without_last_slash(path);
  }
  return std::nullopt;
}

struct Mount {
  std::string top;  ///< The group that it shows. In a container that is seldom the root.
  std::string folder;
  bool is_first_version = false;
};

std::vector<Mount> memory_mounts(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string other;
    std::string top;
    std::string folder;
    fields >> other >> other >> other >> top >> folder;
    while (other != "-" && fields >> other) {
    }
    std::string type;
    std::string options;
    fields >> type >> other >> options;
    if (type == "cgroup2" || (type == "cgroup" && lists_memory(options)))
      mounts.push_back({without_last_slash(unescaped(top)), unescaped(folder), type == "cgroup"});
  }
  return mounts;
}

/// What the group and those below it hold and cannot drop: anonymous memory, and files in memory.
std::size_t held_bytes(const std::string& usage_file, bool is_first_version) {
  std::ifstream file(usage_file);
  std::size_t held = 0;
  std::string key;
  for (std::size_t bytes = 0; file >> key >> bytes;) {
    if (is_first_version ? key == "total_rss" || key == "total_shmem"
                         : key == "anon" || key == "shmem") {
      held += bytes;
    }
  }
  return held;
}

}  // namespace

ControlGroups::ControlGroups(const std::string& root) {
  for (const auto& [top, folder, is_first_version] : memory_mounts(root)) {
    const std::optional<std::string> own = own_group(root, is_first_version);
    if (!own || !(*own + "/").starts_with(top + "/")) continue;
    const std::string mounted = root + folder;
    for (std::string below = own->substr(top.size());; below.erase(below.rfind('/'))) {
      const std::string group = mounted + below;
      const std::string limit =
          group + (is_first_version ? "/memory.limit_in_bytes" : "/memory.max");
      if (std::ifstream(limit))
        groups_.push_back({limit, group + "/memory.stat", is_first_version});
      if (below.empty()) break;
    }
  }
}

std::size_t ControlGroups::room() const {
  std::size_t room = SIZE_MAX;
  for (const Group& group : groups_) {
    std::size_t limit = 0;
    if (!(std::ifstream(group.limit_file) >> limit) || limit >= kNoLimit) continue;
    const std::size_t held = held_bytes(group.usage_file, group.is_first_version);
    room = std::min(room, limit - std::min(limit, held));
  }
  return room;
}

std::size_t total_host_bytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t available_host_bytes() {
  constexpr std::size_t kKiB = 1024;
  std::size_t bytes = total_host_bytes();
  std::ifstream file("/proc/meminfo");
  for (std::string word; file >> word;) {
    if (std::size_t kibibytes = 0; word == "MemAvailable:" && file >> kibibytes)
      bytes = kibibytes * kKiB;
  }
  static const ControlGroups kGroups;
  return std::min(bytes, kGroups.room());
}

}  // namespace wavecheck
