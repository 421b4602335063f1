#pragma once

#include <array>
#include <cstdint>
#include <mutex>

namespace wavecheck::emulator {

/// A mutex for each page, which it shares with few that are in use at the same time.
class PageLocks {
 public:
  std::mutex& operator[](std::uint64_t page) { return mutexes_[page % mutexes_.size()]; }

 private:
  std::array<std::mutex, 251> mutexes_;
};

}  // namespace wavecheck::emulator
