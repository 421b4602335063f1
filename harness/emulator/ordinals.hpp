// The emulator's devices. They are the same chip, and neither can reach the other's memory.
#pragma once

#include <utility>

namespace wavecheck::emulator {

inline constexpr int kDeviceCount = 2;

/// The calling thread's current device. Unlike hipGetDevice, this leaves the error state alone.
int& current_ordinal();

/// The device of the allocation that holds `pointer`.
int ordinal_of(const void* pointer);

/// Makes a device current for as long as it lives.
class OnDevice {
 public:
  explicit OnDevice(int ordinal) : before_(std::exchange(current_ordinal(), ordinal)) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { current_ordinal() = before_; }

 private:
  int before_;
};

}  // namespace wavecheck::emulator
