// Between two barriers, most accesses to shared memory stay clear of all that other waves write.
// Such an access races with nothing so far, so it is only noted. It gets its stamps if another wave
// comes near it before the next barrier.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "harness/emulator/checkers/race/shadow.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator::race {

/// What an access needs to get its stamps later.
struct Note {
  Stamp stamp = 0;
  LaneMask lanes = 0;
  std::uint64_t size = 0;
  std::uint64_t lowest = 0;
  Layer kind = kRead;
  bool contiguous = false;
  std::array<std::uint32_t, kMaxLanes> distances = {};  ///< From `lowest`, unless it is contiguous.
};

class Deferred {
 public:
  void begin_launch(const Launch& launch) {
    variables_.resize(launch.locals.size());
    notes_.resize(std::max(notes_.size(), variables_.size()));
  }

  /// At a barrier, and at the start of a block.
  void clear() { ++round_; }

  /// Must see every access to shared memory. False if it may conflict with another wave's, or
  /// read what the wave has written since `restraint`.
  bool stays_clear(const Wave& wave, const MemoryAccess& access, Tick restraint) {
    Variable& variable = variables_[local_number(access.lowest)];
    if (variable.round != round_) variable = {.round = round_};
    if (variable.wave != wave.index) {
      variable.wave = wave.index;
      variable.by_others = variable.by_all;
    }
    if (std::exchange(variable.restraint, restraint) != restraint) variable.loose = 0;
    const Parts parts = parts_of(access);
    variable.by_all.touched |= parts;
    if (access.kind == AccessKind::kRead) {
      return ((variable.by_others.written | variable.loose) & parts) == 0;
    }
    variable.by_all.written |= parts;
    variable.loose |= parts;
    return (variable.by_others.touched & parts) == 0;
  }

  /// Whether a noted write may lie under the access, and so has to get its stamps first.
  [[nodiscard]] bool covers_noted_write(const MemoryAccess& access) const {
    return (variables_[local_number(access.lowest)].noted_writes & parts_of(access)) != 0;
  }

  /// False if the access has to be checked now: lanes of a scattered write may race each other.
  bool add(const Wave& wave, const MemoryAccess& access, Layer kind, Stamp stamp) {
    std::size_t& count = variables_[local_number(access.lowest)].note_count;
    std::vector<Note>& notes = notes_[local_number(access.lowest)];
    if (count == kMaxNotes || (kind != kRead && (kind != kWrite || !access.contiguous))) {
      return false;
    }
    if (kind == kWrite) variables_[local_number(access.lowest)].noted_writes |= parts_of(access);
    if (count == notes.size()) notes.emplace_back();
    Note& note = notes[count++];
    const bool one_address = access.lowest == access.highest;
    note.stamp = stamp;
    note.lanes = one_address ? lane_bit(first_lane(access.lanes)) : access.lanes;
    note.size = access.size;
    note.lowest = access.lowest;
    note.kind = kind;
    note.contiguous = one_address || (access.contiguous && std::has_single_bit(access.size));
    if (note.contiguous) return true;
    const auto* pointers = access.pointers->varying<std::uint64_t>();
    const std::uint64_t base = access.lowest - access.displacement;
    const int width = wave.width;
    for (int lane = 0; lane < width; ++lane) note.distances[lane] = pointers[lane] - base;
    return true;
  }

  /// The notes of a variable so far. They last until the next is added.
  std::span<const Note> take(std::size_t number) {
    if (variables_[number].round != round_) return {};
    variables_[number].noted_writes = 0;
    return {notes_[number].data(), std::exchange(variables_[number].note_count, 0)};
  }

 private:
  /// Some 2 MiB for a variable.
  static constexpr std::size_t kMaxNotes = 8192;

  /// A variable is cut into at most 64 equal parts, and this has a bit for each.
  using Parts = std::uint64_t;
  struct Reach {
    Parts touched = 0;
    Parts written = 0;
  };
  struct Variable {
    std::uint64_t round = 0;  ///< The rest is void unless this is the current one.
    int wave = 0;             ///< The last to touch it.
    Reach by_others = {};     ///< Before that wave's turn.
    Reach by_all = {};
    Tick restraint = 0;  ///< That wave's.
    Parts loose = 0;     ///< Written since then.
    Parts noted_writes = 0;
    std::size_t note_count = 0;
  };

  static Parts parts_of(const MemoryAccess& access) {
    const Region& region = *access.region;
    const int shift = std::bit_width((region.size - 1) / 64);
    const std::uint64_t first = (access.lowest - region.address) >> shift;
    const std::uint64_t last = (access.highest + access.size - 1 - region.address) >> shift;
    return (~Parts{0} << first) & (~Parts{0} >> (63 - last));
  }

  std::vector<Variable> variables_;       ///< By their numbers.
  std::vector<std::vector<Note>> notes_;  ///< Likewise. They keep their size between rounds.
  std::uint64_t round_ = 0;
};

}  // namespace wavecheck::emulator::race
