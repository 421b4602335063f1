#include "harness/worker/protocol/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace wavecheck {

void Channel::send(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

std::optional<std::string> Channel::receive(std::optional<std::chrono::milliseconds> wait) {
  std::size_t end = 0;
  while ((end = received_.find('\n')) == std::string::npos) {
    pollfd readable{socket_.get(), POLLIN, 0};
    if (closed_ || (wait && poll(&readable, 1, static_cast<int>(wait->count())) <= 0))
      return std::nullopt;
    std::array<char, 16384> chunk;
    const ssize_t count = read(socket_.get(), chunk.data(), chunk.size());
    if (count > 0) received_.append(chunk.data(), count);
    closed_ = count == 0 || (count < 0 && errno != EINTR);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace wavecheck
