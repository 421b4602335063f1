#include "harness/cli/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "harness/results/report/text.hpp"

namespace wavecheck {
namespace {

/// A log gets a line this often at first, and later whenever the run has grown by a tenth, up to
/// the longest silence that CI systems put up with.
constexpr Seconds kShortestLogPeriod{5};
constexpr Seconds kLongestLogPeriod{120};
/// Importing PyTorch takes less, even on a busy machine.
constexpr Seconds kUsualPreparation{15};

std::string progress_text(const RunProgress& progress) {
  if (progress.preparing)
    return fmt::format("{:.0f} s: waiting for the target to load or compile",
                       progress.elapsed.count());
  const std::string done = progress.total ? fmt::format("{} of {}", progress.done, *progress.total)
                                          : std::to_string(progress.done);
  if (!progress.items.empty()) {
    return fmt::format("{:.0f} s: tried {} {}", progress.elapsed.count(), done, progress.items);
  }
  return fmt::format("{:.0f} s: {} {}, {} failed", progress.elapsed.count(),
                     progress.shrinking ? "shrinking, done for" : "checked",
                     done + (progress.shrinking ? " results" : " cases"), progress.failed);
}

}  // namespace

void print(std::FILE* stream, const std::string& text) {
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

void survive_failed_writes() {
  // A handler and not SIG_IGN, which child processes would inherit.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
  // Otherwise the next socket would take a closed stream's number, and be printed to.
  int spare = 0;
  while ((spare = open("/dev/null", O_RDWR)) >= 0 && spare <= STDERR_FILENO) {
  }
  close(spare);
}

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::started(const Report& report) {
  clear_line();
  last_shown_ = {};
  print(stdout, heading_text(report));
  if (const std::uint64_t done = report.summary().total(); done > 0)
    print(stdout, fmt::format("resuming, with {} cases done\n\n", done));
}

void Console::progressed(const RunProgress& progress) {
  if (progress.preparing && progress.elapsed < kUsualPreparation) return;
  if (is_terminal_) {
    print(stderr, fmt::format("\r\x1b[K{}", progress_text(progress)));
    line_shown_ = true;
  } else if (progress.elapsed - last_shown_ >=
             std::clamp(last_shown_ / 10, kShortestLogPeriod, kLongestLogPeriod)) {
    print(stderr, fmt::format("{}\n", progress_text(progress)));
    last_shown_ = progress.elapsed;
  }
}

void Console::failed(const Verdict& verdict, const std::string& command) {
  clear_line();
  print(stderr, fmt::format("{} in {}: {}\n", verdict.kind, verdict.property, command));
}

void Console::clear_line() {
  if (std::exchange(line_shown_, false)) print(stderr, "\r\x1b[K");
}

}  // namespace wavecheck
