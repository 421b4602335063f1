// Lines of text over a socket.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

namespace wavecheck {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  /// Throws std::system_error, with `what` and errno, if `number` is negative.
  Descriptor(int number, const char* what);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_ = -1;
};

class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Does nothing if the other side has gone; the next `receive` tells.
  void send(std::string line);

  /// The next line. Nothing if the other side has gone, or if none came in time.
  std::optional<std::string> receive(std::optional<std::chrono::milliseconds> wait = std::nullopt);

  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Descriptor socket_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace wavecheck
