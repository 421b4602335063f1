#include "harness/runner/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>

#include "harness/case/errors.hpp"
#include "harness/runner/protocol.hpp"

namespace wavecheck {
namespace {

/// Room for an assertion's message and a few lines before it.
constexpr off_t kTailBytes = 600;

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

int wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Process::Process(const std::filesystem::path& program) : Process(program, StepBoard::make_file()) {}

Process::Process(const std::filesystem::path& program, const Descriptor& board_file)
    : output_(memfd_create("worker-output", MFD_CLOEXEC), "memfd_create"), board_(board_file) {
  fcntl(output_.get(), F_SETFL, O_APPEND);  // So that truncating it leaves no hole.
  std::array ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  channel_ = Channel(Descriptor(ends[0], "socketpair"));
  const Descriptor theirs(ends[1], "socketpair");
  // Past the numbers that the others are moved to, or one of them might replace it first.
  const Descriptor board(fcntl(board_file.get(), F_DUPFD_CLOEXEC, protocol::kWorkerBoard + 1),
                         "fcntl");
  pid_ = spawn({program.string()},
               {{output_.get(), STDOUT_FILENO},
                {output_.get(), STDERR_FILENO},
                {theirs.get(), protocol::kWorkerSocket},
                {board.get(), protocol::kWorkerBoard}},
               /*own_group=*/true);
}

std::string Process::end() {
  if (pid_ == 0) return {};
  kill(-pid_, SIGKILL);  // One that is already on its way out keeps its own status.
  const int status = wait_for(std::exchange(pid_, 0));
  if (WIFEXITED(status)) return "exit status " + std::to_string(WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(WTERMSIG(status));
}

std::string Process::output_tail() const {
  struct stat status{};
  fstat(output_.get(), &status);
  const off_t start = std::max<off_t>(status.st_size - kTailBytes, 0);
  std::string tail(kTailBytes, '\0');
  tail.resize(std::max<ssize_t>(pread(output_.get(), tail.data(), tail.size(), start), 0));
  tail.erase(tail.find_last_not_of(" \r\n") + 1);
  const std::size_t first_break = tail.find('\n');
  return start > 0 && first_break != std::string::npos ? tail.substr(first_break + 1) : tail;
}

void Process::forget_output() {
  if (ftruncate(output_.get(), 0) != 0)
    throw std::system_error(errno, std::generic_category(), "ftruncate");
}

void Process::trim_output() {
  struct stat status{};
  fstat(output_.get(), &status);
  if (status.st_size <= kTailBytes) return;
  fallocate(output_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
            status.st_size - kTailBytes);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

bool run_command(std::vector<std::string> words) {
  return wait_for(spawn(std::move(words), {{STDERR_FILENO, STDOUT_FILENO}}, /*own_group=*/false)) ==
         0;
}

}  // namespace wavecheck
