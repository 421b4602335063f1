#include "harness/runner/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <thread>

#include "harness/base/configured.hpp"
#include "harness/base/errors.hpp"
#include "harness/worker/protocol/protocol.hpp"

namespace wavecheck {
namespace {

/// Room for an assertion's message and a few lines before it.
constexpr off_t kTailBytes = 600;
/// A compiler gets more of a processor on a crowded machine, and an idle pool of them uses less.
constexpr double kWorkingShare = 0.02;
constexpr std::chrono::milliseconds kEndingSlice{1};

struct Redirection {
  int from;
  int to;
};

pid_t spawn(std::vector<std::string> words, const std::vector<Redirection>& redirections,
            bool own_group) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : redirections) posix_spawn_file_actions_adddup2(&actions, from, to);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, own_group ? POSIX_SPAWN_SETPGROUP : 0);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Unavailable("cannot start " + words[0] + ": " + std::generic_category().message(error));
  return pid;
}

/// It is appended to, so that truncating it leaves no hole.
Descriptor memory_file(const char* name) {
  Descriptor file(memfd_create(name, MFD_CLOEXEC), "memfd_create");
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

void empty(const Descriptor& file) {
  if (ftruncate(file.get(), 0) != 0)
    throw std::system_error(errno, std::generic_category(), "ftruncate");
}

off_t size_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_size;
}

std::string text_from(const Descriptor& file, off_t start) {
  std::string text(std::max<off_t>(size_of(file) - start, 0), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), start), 0));
  return text;
}

/// A copy past the numbers that a worker's are moved to, or one of those might replace it first.
Descriptor out_of_the_way(const Descriptor& file) {
  return {fcntl(file.get(), F_DUPFD_CLOEXEC, protocol::kWorkerAnswers + 1), "fcntl"};
}

std::vector<std::string> worker_command(const std::filesystem::path& program) {
  std::string folders = kConfigured.library_path;
  if (folders.empty()) return {program};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
  if (const char* given = std::getenv("LD_LIBRARY_PATH"); given != nullptr && *given != '\0')
    folders = folders + ":" + given;
  // env would take a program's path that holds "=" for another variable.
  return {"/bin/sh", "-c", R"(LD_LIBRARY_PATH=$1 exec "$0")", program, folders};
}

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

/// Leaves it to be waited for, so that its number is not given to another meanwhile.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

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

/// The machine's processes at one moment, as /proc lists them. It goes by parents and not by
/// groups, since Ninja gives each compiler a group of its own.
class ProcessTree {
 public:
  ProcessTree() {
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

  [[nodiscard]] std::vector<pid_t> children(pid_t parent) const {
    std::vector<pid_t> found;
    for (const auto& [pid, entry] : entries_) {
      if (entry.parent == parent) found.push_back(pid);
    }
    return found;
  }

  /// The processor time of a process's descendants, those that have ended included.
  [[nodiscard]] std::chrono::duration<double> time_below(pid_t ancestor) const {
    if (!entries_.contains(ancestor)) return {};
    std::chrono::duration<double> time = entries_.at(ancestor).ended_time;
    for (const pid_t child : children(ancestor))
      time += entries_.at(child).own_time + time_below(child);
    return time;
  }

  /// Whether one of its descendants is on a processor, or waiting for one or for a disk.
  [[nodiscard]] bool is_running_below(pid_t ancestor) const {
    return std::ranges::any_of(children(ancestor), [&](pid_t child) {
      return entries_.at(child).is_running || is_running_below(child);
    });
  }

 private:
  struct Entry {
    pid_t parent = 0;
    bool is_running = false;
    std::chrono::duration<double> own_time{0};
    std::chrono::duration<double> ended_time{0};  ///< Of the children that it has waited for.
  };

  std::map<pid_t, Entry> entries_;
};

}  // namespace

Process::Process(const std::filesystem::path& program) : Process(program, StepBoard::make_file()) {}

Process::Process(const std::filesystem::path& program, const Descriptor& board_file)
    : output_(memory_file("worker-output")),
      answers_(out_of_the_way(memory_file("worker-answers"))),
      board_(board_file) {
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  channel_ = Channel(Descriptor(ends[0], "socketpair"));
  const Descriptor theirs(ends[1], "socketpair");
  const Descriptor board = out_of_the_way(board_file);
  pid_ = spawn(worker_command(program),
               {{output_.get(), STDOUT_FILENO},
                {output_.get(), STDERR_FILENO},
                {theirs.get(), protocol::kWorkerSocket},
                {board.get(), protocol::kWorkerBoard},
                {answers_.get(), protocol::kWorkerAnswers}},
               /*own_group=*/true);
}

std::string Process::end() {
  if (pid_ == 0) return {};
  kill(-pid_, SIGTERM);  // One that is already on its way out keeps its own status.
  const auto deadline = std::chrono::steady_clock::now() + protocol::kGrace;
  while (!has_ended(pid_) && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(kEndingSlice);
  kill(-pid_, SIGKILL);
  const int status = wait_for(std::exchange(pid_, 0));
  if (WIFEXITED(status)) return "exit status " + std::to_string(WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(WTERMSIG(status));
}

bool Process::awaits_programs(std::chrono::duration<double> period) {
  const ProcessTree tree;
  const auto before = std::exchange(programs_time_, tree.time_below(pid_));
  return programs_time_ - before > kWorkingShare * period ||
         std::ranges::any_of(tree.children(getpid()), [&](pid_t worker) {
           return worker != pid_ && tree.is_running_below(worker);
         });
}

std::vector<std::string> Process::take_filed() {
  const std::string text = text_from(answers_, 0);
  if (!text.empty()) empty(answers_);
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos;
       start = end + 1)
    lines.push_back(text.substr(start, end - start));
  return lines;
}

std::string Process::output_tail() const {
  const off_t start = std::max<off_t>(size_of(output_) - kTailBytes, 0);
  std::string tail = text_from(output_, start);
  tail.erase(tail.find_last_not_of(" \r\n") + 1);
  const std::size_t first_break = tail.find('\n');
  return start > 0 && first_break != std::string::npos ? tail.substr(first_break + 1) : tail;
}

void Process::forget_output() {
  empty(output_);
}

void Process::trim_output() {
  const off_t spare = size_of(output_) - kTailBytes;
  if (spare > 0) fallocate(output_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, spare);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

std::string output_of(std::vector<std::string> words) {
  const Descriptor output = memory_file("output");
  const pid_t pid = spawn(std::move(words), {{output.get(), STDOUT_FILENO}}, /*own_group=*/true);
  return wait_for(pid) == 0 ? text_from(output, 0) : "";
}

bool run_command(std::vector<std::string> words) {
  return wait_for(spawn(std::move(words), {{STDERR_FILENO, STDOUT_FILENO}}, /*own_group=*/false)) ==
         0;
}

}  // namespace wavecheck
