#include "harness/emulator/quick/shortcuts.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

#include "harness/base/hash.hpp"
#include "harness/emulator/execution/lanewise.hpp"

namespace wavecheck::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

/// Some megabytes of them.
constexpr std::size_t kMaxPatterns = 8192;

constexpr auto kLaneFactors = [] {
  std::array<uint32_t, kMaxLanes> factors{};
  for (int lane = 0; lane < kMaxLanes; ++lane) factors[lane] = wavecheck::mix(lane + 1) | 1;
  return factors;
}();

uint64_t hash_of(const Pattern& pattern) {
  uint64_t sum = 0;
  for (int lane = 0; lane < kMaxLanes; ++lane)
    sum += uint64_t{pattern.offsets[lane]} * kLaneFactors[lane];
  return wavecheck::mix(pattern.lanes + pattern.size) + sum;
}

bool has_groups(const Pattern& pattern, uint32_t step) {
  uint32_t difference = 0;
  for (int start = 0; start < kMaxLanes && pattern.lanes >> start != 0; start += Pattern::kGroup) {
    const uint32_t* group = &pattern.offsets[start];
    for (uint32_t i = 0; i < Pattern::kGroup; ++i) difference |= group[i] ^ (group[0] + (i * step));
  }
  return difference == 0;
}

void work_out(Pattern& pattern) {
  std::ranges::copy(pattern.offsets, pattern.wide_offsets.begin());
  std::array<uint32_t, kMaxLanes> storage = {};
  std::size_t count = 0;
  for_each_lane(pattern.lanes, [&](int lane) { storage[count++] = pattern.offsets[lane]; });
  const std::span sorted(storage.data(), count);
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  pattern.highest = sorted.back();
  pattern.is_disjoint = true;
  uint64_t done = 0;
  for (const uint64_t offset : sorted) {
    pattern.offset_bits |= offset;
    pattern.is_disjoint &= offset >= done;
    if (offset + pattern.size == done) continue;
    for_each_line(std::max(offset, done), offset + pattern.size, [&](uint64_t line, uint64_t bits) {
      if (pattern.lines.empty() || pattern.lines.back().number != line)
        pattern.lines.push_back({line, 0});
      pattern.lines.back().bits |= bits;
    });
    done = offset + pattern.size;
  }
  if (pattern.lanes != first_lanes(kMaxLanes) && pattern.lanes != first_lanes(kLanesAtOnce)) return;
  if (has_groups(pattern, pattern.size)) pattern.groups = Pattern::Groups::kContiguous;
  if (has_groups(pattern, 0)) pattern.groups = Pattern::Groups::kBroadcast;
}

}  // namespace

void Shortcut::learn(const Wave& wave, const Op& op, const MemoryAccess& access) {
  // Asking costs as much as an access. Many operations run once, and some keep changing regions.
  constexpr uint32_t kMissesALesson = 8;
  if (misses++ % kMissesALesson != 1) return;
  span = {};
  listeners = {};
  region = access.region;
  Span quiet = {region->address, region->address + region->size};
  std::size_t count = 0;
  for (Observer* observer : wave.launch->observers.of(Event::kMemory)) {
    if (const std::optional<Span> own = observer->quiet_span(wave, op, access)) {
      quiet = {std::max(quiet.begin, own->begin), std::min(quiet.end, own->end)};
    } else if (count == kMaxListeners) {
      return;
    } else {
      listeners[count++] = observer;
    }
  }
  span = quiet;
}

void Shortcuts::begin_launch(const Program& program, std::size_t waves) {
  count_ = program.shortcut_count;
  shortcuts_.assign(count_, {});
  placings_.assign(count_ * waves, {});
  if (patterns_.size() > kMaxPatterns / 2) patterns_.clear();
}

const Pattern* Shortcuts::find_pattern(Shortcut& shortcut, const MemoryAccess& access) {
  // Enough for each wave of a block to have a few of its own.
  constexpr uint32_t kFreePatterns = 64;
  if (shortcut.new_patterns > kFreePatterns || access.size > kLineBytes ||
      access.highest - access.lowest > std::numeric_limits<uint32_t>::max()) {
    return nullptr;
  }
  Pattern seen = {.lanes = access.lanes, .size = static_cast<uint32_t>(access.size)};
  const auto* pointers = access.pointers->varying<uint64_t>();
  const uint64_t base = access.lowest - access.displacement;
  for_masked_lanes<uint32_t>(access.lanes, kMaxLanes, [&](int lane, uint32_t mask) {
    seen.offsets[lane] = static_cast<uint32_t>(pointers[lane] - base) & mask;
  });
  const uint64_t hash = hash_of(seen);
  if (const auto found = patterns_.find(hash); found != patterns_.end()) {
    const Pattern& known = found->second;
    const bool is_same =
        known.lanes == seen.lanes && known.size == seen.size && known.offsets == seen.offsets;
    return is_same ? &known : nullptr;
  }
  ++shortcut.new_patterns;
  if (patterns_.size() == kMaxPatterns) return nullptr;
  seen.is_contiguous = access.contiguous;
  work_out(seen);
  return &patterns_.emplace(hash, std::move(seen)).first->second;
}

}  // namespace wavecheck::emulator
