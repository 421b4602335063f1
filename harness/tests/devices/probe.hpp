// The small kernel module that the device tests launch: <build>/modules/<flavor>/probe.so.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wavecheck::devices {

struct Probe {
  /// Launches a kernel whose thread i, counted through the grid, stores `from[i * step] + 1` to
  /// `to[i * step]`, if i < count. It leaves any error unread.
  void (*increment)(void* stream, unsigned blocks, unsigned threads, const std::byte* from,
                    std::byte* to, std::uint64_t count, std::uint64_t step);
  int (*get_last_error)();
  int (*peek_at_last_error)();
};

}  // namespace wavecheck::devices

extern "C" __attribute__((visibility("default"))) const wavecheck::devices::Probe*
wavecheck_probe();
