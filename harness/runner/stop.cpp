#include "harness/runner/stop.hpp"

#include <atomic>
#include <csignal>

namespace wavecheck {
namespace {

std::atomic<bool> stopping{false};

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { stopping = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

bool stop_requested() {
  return stopping;
}

}  // namespace wavecheck
