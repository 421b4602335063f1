// On an emulated device, a target mixes its launches with ATen calls that run on the host.
#pragma once

#include <string>

#include "harness/devices/device.hpp"

namespace wavecheck::python {

/// While it lives, each ATen call on this thread first waits for the device's stream, as it would
/// queue behind it on a GPU.
class HostWatch {
 public:
  /// In a `sampled` case only the device can fill a huge tensor, so the host may not touch one.
  HostWatch(Device& device, bool sampled);
  HostWatch(const HostWatch&) = delete;
  HostWatch& operator=(const HostWatch&) = delete;
  ~HostWatch();

  Device& device;
  bool sampled;
  std::string refusal;  ///< Why a call was refused, if one was.
};

}  // namespace wavecheck::python
