// The worker program. The supervisor starts it, and talks to it over an inherited socket.
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "harness/worker/protocol/channel.hpp"
#include "harness/worker/server.hpp"
#include "references/references.hpp"

namespace {

/// Ends this process, and whatever the target started, when the supervisor goes: even if it was
/// killed, and even if the target hangs.
void end_with_supervisor() {
  std::thread([] {
    pollfd hangup{wavecheck::protocol::kWorkerSocket, POLLRDHUP, 0};
    while (poll(&hangup, 1, -1) <= 0) {
    }
    const pid_t ours = getpgrp() == getpid() ? 0 : getpid();
    struct sigaction on_termination{};
    sigaction(SIGTERM, nullptr, &on_termination);
    if (on_termination.sa_handler != SIG_DFL) {  // The target has something to clean up.
      kill(ours, SIGTERM);
      std::this_thread::sleep_for(wavecheck::protocol::kGrace);
    }
    kill(ours, SIGKILL);
  }).detach();
}

void file_answer(const wavecheck::protocol::Response& response) {
  const std::string line = wavecheck::protocol::encode(response) + "\n";
  if (write(wavecheck::protocol::kWorkerAnswers, line.data(), line.size()) != std::ssize(line))
    throw std::system_error(errno, std::generic_category(), "cannot file an answer");
}

void tune_process() {
  // Shrinking a crash repeats it dozens of times, and each core would be hundreds of megabytes.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // The references make and drop many large temporaries. Fresh pages for each would triple their
  // cost.
  constexpr int kKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);      // NOLINT(concurrency-mt-unsafe): no other thread yet.
  mallopt(M_TRIM_THRESHOLD, 4 * kKeptBytes);  // NOLINT(concurrency-mt-unsafe)
  setvbuf(stdout, nullptr, _IONBF, 0);        // What a target printed before a crash is evidence.
  wavecheck::use_one_reference_thread();
}

}  // namespace

int main() {
  using namespace wavecheck;  // NOLINT(google-build-using-namespace)
  if (fcntl(protocol::kWorkerSocket, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("wavecheck starts this program itself; run wavecheck instead\n", stderr);
    return 2;
  }
  fcntl(protocol::kWorkerAnswers, F_SETFD, FD_CLOEXEC);
  tune_process();
  end_with_supervisor();
  Channel channel(Descriptor(protocol::kWorkerSocket, "socket"));
  StepBoard board(Descriptor(protocol::kWorkerBoard, "board"));
  Server server(
      [&](const protocol::Response& response) { channel.send(protocol::encode(response)); },
      file_answer, board);
  while (const auto line = channel.receive()) server.serve(protocol::decode_request(*line));
  std::_Exit(0);  // A target's destructors have nothing left to prove.
}
