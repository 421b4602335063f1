#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace wavecheck {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Throws std::system_error, with `what` and errno, if `number` is negative.
  Descriptor(int number, const char* what) : number_(number) {
    if (number < 0) throw std::system_error(errno, std::generic_category(), what);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace wavecheck
