// The steps of `locate` and `announce` for an access that is like the operation's earlier ones.
#pragma once

#include <bit>
#include <cstdint>

#include "harness/emulator/effort.hpp"
#include "harness/emulator/execution/lanewise.hpp"
#include "harness/emulator/quick/shortcuts.hpp"

namespace wavecheck::emulator {

[[gnu::always_inline]] inline bool lie_in_pattern(const std::uint64_t* pointers, std::uint64_t base,
                                                  const Pattern& pattern, LaneMask lanes,
                                                  int width) {
  const std::uint64_t* offsets = pattern.wide_offsets.data();
#if defined(__AVX512F__)
  // NOLINTBEGIN(portability-simd-intrinsics): compilers take twice the instructions.
  if (lanes == first_lanes(width)) {
    const auto* have = reinterpret_cast<const __m512i*>(pointers);
    const auto* want = reinterpret_cast<const __m512i*>(offsets);
    const __m512i start = _mm512_set1_epi64(static_cast<std::int64_t>(base));
    const auto half = [&](int at) {
      return ((start + want[at]) ^ have[at]) | ((start + want[at + 1]) ^ have[at + 1]) |
             ((start + want[at + 2]) ^ have[at + 2]) | ((start + want[at + 3]) ^ have[at + 3]);
    };
    const __m512i differences = width == kMaxLanes ? half(0) | half(4) : half(0);
    return _mm512_test_epi64_mask(differences, differences) == 0;
  }
  // NOLINTEND(portability-simd-intrinsics)
#endif
  return or_of_lanes<std::uint64_t>(
             lanes, width, [=](int lane) { return (base + offsets[lane]) ^ pointers[lane]; }) == 0;
}

/// Bounds an access by neighbouring lanes of a contiguous pattern, as at the end of a row.
inline bool bound_part(const Wave& wave, const Op& op, const Pattern* pattern,
                       MemoryAccess& access) {
  const int first = first_lane(access.lanes);
  const int count = std::popcount(access.lanes);
  if (pattern == nullptr || !pattern->is_contiguous || pattern->size != access.size ||
      (access.lanes & ~pattern->lanes) != 0 || access.lanes >> first != first_lanes(count)) {
    return false;
  }
  const auto* each = access.pointers->varying<std::uint64_t>();
  const std::uint64_t base = each[first] - pattern->wide_offsets[first];
  const std::uint64_t lowest = each[first] + access.displacement;
  const std::uint64_t highest = lowest + ((count - 1) * access.size);
  if (lowest > highest ||
      (!op.has_fixed_address && !lie_in_pattern(each, base, *pattern, access.lanes, wave.width))) {
    return false;
  }
  access.lowest = lowest;
  access.highest = highest;
  access.address_bits = lowest | access.size;
  access.contiguous = true;
  access.pattern = nullptr;
  return true;
}

/// Bounds an access whose lanes share one address, or lie as they did the last time. False for any
/// other, for which it sets nothing.
[[gnu::always_inline]] inline bool bound_familiar(const Wave& wave, const Op& op,
                                                  const Placing& placing, MemoryAccess& access) {
  const Register& pointers = *access.pointers;
  const Pattern* pattern = placing.pattern;
  if (pattern != nullptr && pattern->lanes == access.lanes && pattern->size == access.size) {
    std::uint64_t base = placing.base;
    if (!op.has_fixed_address) {
      const auto* each = pointers.varying<std::uint64_t>();
      const int first = first_lane(access.lanes);
      base = each[first] - pattern->wide_offsets[first];
      if (pointers.uniform() || !lie_in_pattern(each, base, *pattern, access.lanes, wave.width))
        return false;
    }
    const std::uint64_t lowest = base + access.displacement;
    if (lowest > lowest + pattern->highest) return false;
    access.lowest = lowest;
    access.highest = lowest + pattern->highest;
    access.address_bits = lowest | pattern->offset_bits;
    access.contiguous = pattern->is_contiguous;
    access.pattern = pattern;
    return true;
  }
  const bool is_alone = (access.lanes & (access.lanes - 1)) == 0;
  if (!is_alone && !pointers.uniform()) return bound_part(wave, op, pattern, access);
  access.lowest = access.highest = access.address_bits = access.address(first_lane(access.lanes));
  access.contiguous = is_alone;
  access.pattern = nullptr;
  return true;
}

bool has_marks(const Wave& wave, const Op& op);

/// Whether only the listeners need see an access within the span of its shortcut.
[[gnu::always_inline]] inline bool is_ordinary(const Wave& wave, const Op& op,
                                               const MemoryAccess& access) {
  return (access.address_bits & (claimed_alignment(op, access) - 1)) == 0 &&
         (wave.alerts == 0 || !has_marks(wave, op));
}

void show_long_effort(const Wave& wave, const Op& op, const MemoryAccess& access);

[[gnu::always_inline]] inline void count_effort(const Wave& wave, const Op& op,
                                                const MemoryAccess& access) {
  wave.launch->effort += effort_of(op, access);
  if (wave.launch->effort > kLongEffort) [[unlikely]]
    show_long_effort(wave, op, access);
}

[[gnu::always_inline]] inline void announce_ordinary(const Wave& wave, const Op& op,
                                                     Shortcut& shortcut,
                                                     const MemoryAccess& access) {
  wave.launch->shortcuts->prefetch(wave, shortcut, access);
  for (Observer* const* each = shortcut.listeners.data(); *each != nullptr; ++each)
    (*each)->on_memory(wave, op, access);
  count_effort(wave, op, access);
}

}  // namespace wavecheck::emulator
