// Lines of text over a socket.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "harness/base/descriptor.hpp"

namespace wavecheck {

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
