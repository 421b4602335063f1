// How every memory operation reaches memory: by way of the observers, the bounds checker first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Turns a lane's pointer into the host's, for an access that the observers have passed.
class HostView {
 public:
  HostView(const Wave& wave, const MemoryAccess& access) {
    const Region& region = *access.region;
    if (region.space == Space::kPrivate) lane_stride_ = wave.launch->program.frame_bytes;
    data_ = region.data + (lane_stride_ * wave.slot * wave.width);
    start_ = region.address - static_cast<std::uint64_t>(access.displacement);
  }

  /// Whether equal pointers of two lanes mean the same byte.
  [[nodiscard]] bool common() const { return lane_stride_ == 0; }
  [[nodiscard]] std::uint64_t lane_stride() const { return lane_stride_; }

  [[nodiscard]] std::byte* at(std::uint64_t pointer, int lane) const {
    return data_ + (pointer - start_) + (lane_stride_ * lane);
  }

 private:
  std::byte* data_ = nullptr;
  std::uint64_t start_ = 0;
  std::uint64_t lane_stride_ = 0;
};

/// An access by the active lanes through input `pointer` of `op`, whose origin is the next input.
inline MemoryAccess access_through(const Wave& wave, const Op& op, int pointer, AccessKind kind) {
  return {.kind = kind,
          .lanes = wave.active,
          .size = op.size,
          .pointers = &wave[op.in[pointer]],
          .origins = &wave[op.in[pointer + 1]]};
}

/// Sets the bounds, the region and the contiguity of an access. False if its lanes are not all in
/// one window.
bool locate(const Wave& wave, const Op& op, MemoryAccess& access);

/// Shows a located access to the observers.
void announce(const Wave& wave, const Op& op, MemoryAccess& access);

/// Announces the access and calls `perform(access, view)`: once if all lanes point at one region,
/// as they nearly always do, and otherwise lane by lane.
template <typename Perform>
void perform_access(const Wave& wave, const Op& op, MemoryAccess& access, const Perform& perform) {
  LaneMask remaining = access.lanes;
  const bool together = locate(wave, op, access);
  for (; remaining != 0; remaining &= ~access.lanes) {
    if (!together) {
      access.lanes = lane_bit(first_lane(remaining));
      locate(wave, op, access);
    }
    announce(wave, op, access);
    perform(access, HostView(wave, access));
  }
}

}  // namespace wavecheck::emulator
