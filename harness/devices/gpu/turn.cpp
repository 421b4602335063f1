#include "harness/devices/gpu/turn.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace wavecheck::devices {
namespace {

/// Negative if it cannot be opened.
int open_lock_file(std::string_view hardware) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment while a device is open.
  const char* runtime = std::getenv("XDG_RUNTIME_DIR");
  std::error_code error;
  const std::filesystem::path folder = runtime != nullptr && *runtime != '\0'
                                           ? std::filesystem::path(runtime)
                                           : std::filesystem::temp_directory_path(error);
  if (error) return -1;
  const auto path = folder / fmt::format("wavecheck-{}-{}.lock", geteuid(), hardware);
  // In a folder that all can write, the name may be another user's link or pipe.
  return open(path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
              S_IRUSR | S_IWUSR);
}

bool lock(int file) {
  // Another user could hold a file of theirs for ever.
  struct stat status = {};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
    return false;
  }
  while (flock(file, LOCK_EX) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

Turn::Turn(std::string_view hardware)
    : file_(open_lock_file(hardware)), held_(file_ >= 0 && lock(file_)) {}

Turn::~Turn() {
  // Closing is not enough if a child has inherited the descriptor.
  if (held_) flock(file_, LOCK_UN);
  if (file_ >= 0) close(file_);
}

}  // namespace wavecheck::devices
