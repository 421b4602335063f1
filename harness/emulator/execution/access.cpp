#include "harness/emulator/execution/access.hpp"

#include <algorithm>
#include <cstdint>

#include "harness/emulator/quick/familiar.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint64_t;

/// Finds the bounds on 32-bit distances from the first pointer, because vector units compare those
/// far faster. False if a distance does not fit.
bool bound_nearby(const Wave& wave, MemoryAccess& access) {
  const auto* pointers = access.pointers->varying<uint64_t>();
  const uint64_t first = pointers[first_lane(access.lanes)];
  constexpr uint64_t kReach = uint64_t{1} << 31;
  uint64_t far = 0;
  std::int32_t least = 0;
  std::int32_t greatest = 0;
  for_masked_lanes<uint64_t>(access.lanes, wave.width, [&](int lane, uint64_t mask) {
    const uint64_t distance = (pointers[lane] - first) & mask;
    far |= distance + kReach;
    least = std::min(least, static_cast<std::int32_t>(distance));
    greatest = std::max(greatest, static_cast<std::int32_t>(distance));
  });
  access.lowest = first + least;
  access.highest = first + greatest;
  return far >> 32 == 0;
}

void bound_varying(const Wave& wave, MemoryAccess& access) {
  const auto* pointers = access.pointers->varying<uint64_t>();
  const int first = first_lane(access.lanes);
  const int last = last_lane(access.lanes);
  const uint64_t size = access.size;
  const uint64_t base = pointers[first] - (first * size);
  access.contiguous = access.lanes == first_lanes(last - first + 1) << first &&
                      pointers[last] == base + (last * size) &&
                      or_of_lanes<uint64_t>(access.lanes, wave.width, [=](int lane) {
                        return (base + (lane * size)) ^ pointers[lane];
                      }) == 0;
  if (access.contiguous) {
    access.highest = pointers[last];
    access.address_bits = size;
    return;
  }
  const uint64_t displacement = access.displacement;
  access.address_bits = or_of_lanes<uint64_t>(
      access.lanes, wave.width, [=](int lane) { return pointers[lane] + displacement; });
  if (bound_nearby(wave, access)) return;
  access.lowest = access.highest = pointers[first];
  for_each_lane(access.lanes, [&](int lane) {
    access.lowest = std::min(access.lowest, pointers[lane]);
    access.highest = std::max(access.highest, pointers[lane]);
  });
}

void bound_pointers(const Wave& wave, MemoryAccess& access) {
  const int first = first_lane(access.lanes);
  access.lowest = access.highest = access.pointers->get<uint64_t>(first);
  access.contiguous = access.lanes == lane_bit(first);
  access.address_bits = 0;
  access.pattern = nullptr;
  if (!access.contiguous && !access.pointers->uniform()) bound_varying(wave, access);
  access.lowest += static_cast<uint64_t>(access.displacement);
  access.highest += static_cast<uint64_t>(access.displacement);
  access.address_bits |= access.lowest;
}

/// As `bound_pointers`, and with the pattern. Gives the operation's shortcut.
Shortcut& bound_with_pattern(const Wave& wave, const Op& op, MemoryAccess& access) {
  Shortcuts& shortcuts = *wave.launch->shortcuts;
  const std::uint32_t number = Shortcuts::number_of(op, access.kind);
  Placing& placing = shortcuts.placing(wave, number);
  if (bound_familiar(wave, op, placing, access)) return shortcuts[number];
  bound_pointers(wave, access);
  // The end of a row seldom comes again, and need not displace the pattern of its middle.
  const bool is_part = access.contiguous && access.lanes != first_lanes(wave.width);
  if (access.lowest <= access.highest && !access.pointers->uniform() &&
      (!is_part || op.has_fixed_address || placing.pattern == nullptr)) {
    access.pattern = shortcuts.find_pattern(shortcuts[number], access);
    placing = {access.pattern, access.lowest - access.displacement};
  }
  return shortcuts[number];
}

}  // namespace

bool locate(const Wave& wave, const Op& op, MemoryAccess& access) {
  access.shortcut = nullptr;
  if (wave.launch->shortcuts == nullptr) {
    bound_pointers(wave, access);
  } else if (Shortcut& shortcut = bound_with_pattern(wave, op, access);
             access.lowest <= access.highest && shortcut.span.holds(access)) {
    access.region = shortcut.region;
    access.shortcut = &shortcut;
    return true;
  }
  access.region = wave.launch->find(access.lowest);
  return access.region != nullptr && access.lowest <= access.highest &&
         access.region->in_window(access.highest);
}

bool has_marks(const Wave& wave, const Op& op) {
  unsigned marks = wave.marks(op.result);
  for (const Reg reg : op.in) marks |= wave.marks(reg);
  for (const Part& part : op.parts) marks |= wave.marks(part.reg);
  return marks != 0;
}

void show_long_effort(const Wave& wave, const Op& op, const MemoryAccess& access) {
  for (Observer* observer : wave.launch->observers.of(Event::kLongBlock))
    observer->on_memory(wave, op, access);
}

void announce(const Wave& wave, const Op& op, MemoryAccess& access) {
  const Launch& launch = *wave.launch;
  access.is_marked = false;
  if (access.shortcut != nullptr && is_ordinary(wave, op, access)) {
    announce_ordinary(wave, op, *access.shortcut, access);
    return;
  }
  access.is_marked = launch.shortcuts == nullptr || (wave.alerts != 0 && has_marks(wave, op));
  for (Observer* observer : launch.observers.of(Event::kMemory))
    observer->on_memory(wave, op, access);
  count_effort(wave, op, access);
  if (launch.shortcuts != nullptr && access.shortcut == nullptr)
    (*launch.shortcuts)[Shortcuts::number_of(op, access.kind)].learn(wave, op, access);
}

}  // namespace wavecheck::emulator
