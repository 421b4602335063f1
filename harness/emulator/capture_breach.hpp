#pragma once

#include <execinfo.h>

#include <string>
#include <utility>
#include <vector>

namespace wavecheck::emulator {

/// A call that the runtime refused because a stream was being captured.
struct CaptureBreach {
  std::string function;
  std::vector<void*> frames;  ///< Return addresses, innermost first.

  /// Of a call that the thread is in.
  static CaptureBreach here(std::string function) {
    constexpr int kMostFrames = 64;
    std::vector<void*> frames(kMostFrames);
    frames.resize(backtrace(frames.data(), kMostFrames));
    return {std::move(function), std::move(frames)};
  }
};

}  // namespace wavecheck::emulator
