#include "harness/emulator/execution/access.hpp"

#include <algorithm>
#include <limits>

namespace wavecheck::emulator {
namespace {

using std::uint64_t;

[[gnu::always_inline]] inline bool is_progression(const uint64_t* pointers, int count,
                                                  uint64_t step) {
  uint64_t expected = pointers[0];
  if (pointers[count - 1] != expected + (step * (count - 1))) return false;
  uint64_t difference = 0;
#pragma GCC unroll 16
  for (int i = 0; i < count; ++i, expected += step) difference |= pointers[i] ^ expected;
  return difference == 0;
}

/// A whole wave gets a loop of constant length, which the compiler unrolls.
bool is_contiguous(const uint64_t* pointers, int count, uint64_t size) {
  if (count == kMaxLanes) return is_progression(pointers, kMaxLanes, size);
  if (count == kMaxLanes / 2) return is_progression(pointers, kMaxLanes / 2, size);
  return is_progression(pointers, count, size);
}

/// Finds the bounds on 32-bit distances from the first pointer, because vector units compare those
/// far faster. False if a distance does not fit.
bool bound_nearby(const uint64_t* pointers, int count, MemoryAccess& access) {
  const uint64_t floor = pointers[0] - (uint64_t{1} << 31);
  uint64_t all_bits = 0;
  std::uint32_t least = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t greatest = 0;
  for (int i = 0; i < count; ++i) {
    const uint64_t distance = pointers[i] - floor;
    all_bits |= distance;
    least = std::min(least, static_cast<std::uint32_t>(distance));
    greatest = std::max(greatest, static_cast<std::uint32_t>(distance));
  }
  access.lowest = floor + least;
  access.highest = floor + greatest;
  return (all_bits >> 32) == 0;
}

void bound_pointers(MemoryAccess& access) {
  const int first = first_lane(access.lanes);
  access.lowest = access.highest = access.pointers->get<uint64_t>(first);
  access.contiguous = access.lanes == lane_bit(first);
  if (access.contiguous || access.pointers->uniform()) return;

  const auto* pointers = access.pointers->varying<uint64_t>();
  const int count = last_lane(access.lanes) - first + 1;
  if (access.lanes == first_lanes(count) << first) {
    access.contiguous = is_contiguous(pointers + first, count, access.size);
    access.highest = pointers[first + count - 1];
    if (access.contiguous || bound_nearby(pointers + first, count, access)) return;
  }
  uint64_t lowest = pointers[first];
  uint64_t highest = lowest;
  for_each_lane(access.lanes, [&](int lane) {
    lowest = std::min(lowest, pointers[lane]);
    highest = std::max(highest, pointers[lane]);
  });
  access.lowest = lowest;
  access.highest = highest;
}

}  // namespace

bool locate(const Wave& wave, MemoryAccess& access) {
  bound_pointers(access);
  access.lowest += static_cast<uint64_t>(access.displacement);
  access.highest += static_cast<uint64_t>(access.displacement);
  access.region = wave.launch->find(access.lowest);
  return access.region != nullptr && access.lowest <= access.highest &&
         access.region->in_window(access.highest);
}

}  // namespace wavecheck::emulator
