#include "harness/runner/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

namespace wavecheck {
namespace {

/// The places of some fields of /proc/PID/stat, after the program's name.
enum Field { kState = 0, kParent = 1, kOwnTicks = 11, kEndedTicks = 13, kFieldsUsed = 15 };

std::vector<std::string> fields_of(const std::filesystem::path& process) {
  std::string line;
  std::getline(std::ifstream(process / "stat"), line, '\0');
  // The name is in parentheses, and may hold any character.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  return {std::istream_iterator<std::string>(fields), {}};
}

/// The user's ticks, and the system's after them.
std::chrono::duration<double> time_at(const std::vector<std::string>& fields, Field first) {
  const double ticks = std::stod(fields[first]) + std::stod(fields[first + 1]);
  return std::chrono::duration<double>(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

}  // namespace

ProcessTree::ProcessTree() {
  std::error_code unreadable;
  for (const auto& process : std::filesystem::directory_iterator("/proc", unreadable)) {
    const std::string name = process.path().filename().string();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    const std::vector<std::string> fields = fields_of(process.path());
    if (fields.size() < kFieldsUsed) continue;  // It has just ended.
    entries_[std::stoi(name)] = {std::stoi(fields[kParent]),
                                 fields[kState] == "R" || fields[kState] == "D",
                                 time_at(fields, kOwnTicks), time_at(fields, kEndedTicks)};
  }
}

std::vector<pid_t> ProcessTree::children(pid_t parent) const {
  std::vector<pid_t> found;
  for (const auto& [pid, entry] : entries_) {
    if (entry.parent == parent) found.push_back(pid);
  }
  return found;
}

std::chrono::duration<double> ProcessTree::time_below(pid_t ancestor) const {
  if (!entries_.contains(ancestor)) return {};
  std::chrono::duration<double> time = entries_.at(ancestor).ended_time;
  for (const pid_t child : children(ancestor))
    time += entries_.at(child).own_time + time_below(child);
  return time;
}

bool ProcessTree::is_running_below(pid_t ancestor) const {
  return std::ranges::any_of(children(ancestor), [&](pid_t child) {
    return entries_.at(child).is_running || is_running_below(child);
  });
}

}  // namespace wavecheck
