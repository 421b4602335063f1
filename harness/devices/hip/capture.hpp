#pragma once

#include <optional>

#include "harness/devices/hip/runtime.hpp"
#include "harness/emulator/capture_breach.hpp"

namespace wavecheck::devices {

/// As `Device::capture`. `take_breach` gives the first refused call since it was last asked, as far
/// as the back end sees them.
Device::Graph capture_stream(hipStream_t stream, const std::function<int()>& call,
                             std::optional<emulator::CaptureBreach> (*take_breach)());

/// Sets a flag for as long as it lives.
class Raised {
 public:
  explicit Raised(bool& flag) : flag_(flag) { flag_ = true; }
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace wavecheck::devices
