// Who made an access and when, in one word, so that a wave's worth is checked in a few steps.
#pragma once

#include <cstdint>
#include <limits>

#include "harness/emulator/wave.hpp"

namespace wavecheck::emulator::race {

/// The clock. It moves on at each block, barrier and fence, and runs on through launches,
/// so what an earlier launch left in the shadow needs no clearing.
using Tick = std::int64_t;

/// From the top: the tick, the wave, the source line's number, `kExcused`, the lane. Later is
/// greater.
using Stamp = std::int64_t;

inline constexpr int kSiteShift = 7;
inline constexpr int kWaveShift = 23;
inline constexpr int kTickShift = 28;
inline constexpr std::uint32_t kSiteCount = 1U << (kWaveShift - kSiteShift);
inline constexpr Stamp kWaveBits = Stamp{kMaxWaves - 1} << kWaveShift;
/// Of a plain write: several lanes made it, so a reader may be one of them. Of a narrow atomic: the
/// chip makes it for the whole device all the same. Of a plain read: its block had written there.
inline constexpr Stamp kExcused = kMaxLanes;
inline constexpr Stamp kNever = std::numeric_limits<Stamp>::max();
static_assert(2 * kExcused == 1 << kSiteShift && kMaxWaves == 1 << (kTickShift - kWaveShift));

/// That of lane 0; add the lane.
constexpr Stamp make_stamp(Tick tick, int wave = 0, std::uint32_t site = 0) {
  return (tick << kTickShift) | (Stamp{wave} << kWaveShift) |
         (Stamp{site < kSiteCount ? site : 0} << kSiteShift);
}

constexpr Tick tick_of(Stamp stamp) {
  return stamp >> kTickShift;
}
constexpr int wave_of(Stamp stamp) {
  return static_cast<int>((stamp & kWaveBits) >> kWaveShift);
}
constexpr std::uint32_t site_of(Stamp stamp) {
  return (stamp >> kSiteShift) % kSiteCount;
}
constexpr int lane_of(Stamp stamp) {
  return static_cast<int>(stamp % kMaxLanes);
}

/// Which earlier accesses launches, barriers and lockstep put before a wave's next one.
struct Horizon {
  Stamp memory = 0;   ///< The start of the launch; for shared memory, the last barrier.
  Stamp block = 0;    ///< The start of the block.
  Stamp barrier = 0;  ///< Its last barrier, or else its start.
  Stamp wave = 0;     ///< The wave's own bits.
  /// The last point that the compiler moves none of the wave's accesses past, if the wave has
  /// written since.
  Stamp restraint = kNever;

  [[nodiscard]] constexpr bool orders(Stamp earlier) const {
    return earlier < memory ||
           (earlier >= block && (earlier < barrier || (earlier & kWaveBits) == wave));
  }

  /// 0 if it `orders` the access, else all ones. Free of branches, so that loops vectorise.
  [[nodiscard]] constexpr Stamp unordered(Stamp earlier) const {
    const auto mask = [](bool condition) { return -static_cast<Stamp>(condition); };
    return ~mask(earlier < memory) &
           (mask(earlier < block) |
            ~(mask(earlier < barrier) | mask((earlier & kWaveBits) == wave)));
  }

  /// Whether the wave made the plain write, and the compiler is free to put it after a read that it
  /// takes for another thread's business.
  [[nodiscard]] constexpr bool is_loose(Stamp write) const {
    return (static_cast<int>(write >= restraint) &
            static_cast<int>((write & (kWaveBits | kExcused)) == wave)) != 0;
  }
};

}  // namespace wavecheck::emulator::race
