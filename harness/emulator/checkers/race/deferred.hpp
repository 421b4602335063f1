// Between two barriers, most accesses to shared memory stay clear of all that other waves write.
// Such an access races with nothing so far, so it is only noted. It gets its stamps if another wave
// comes near it before the next barrier.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/emulator/checkers/race/shadow.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator::race {

/// What an access needs to get its stamps later.
struct Note {
  Stamp stamp = 0;
  LaneMask lanes = 0;
  std::uint64_t lowest = 0;
  const Pattern* pattern = nullptr;  ///< Null if the lanes are contiguous.
  std::uint64_t size = 0;
  Layer kind = kRead;

  /// Of an access that is contiguous, has a pattern or reads one address, which one lane stands
  /// for.
  static Note of(const MemoryAccess& access, Layer kind, Stamp stamp) {
    const bool one_address = access.lowest == access.highest;
    return {stamp,         one_address ? lane_bit(first_lane(access.lanes)) : access.lanes,
            access.lowest, access.contiguous ? nullptr : access.pattern,
            access.size,   kind};
  }

  [[nodiscard]] std::uint64_t end() const {
    return lowest + (pattern != nullptr ? pattern->highest + size : std::popcount(lanes) * size);
  }

  /// The lanes of a write that overlaps itself may race each other, so it has to be checked.
  static bool can_stand_for(const MemoryAccess& access, Layer kind) {
    if (kind == kWrite) return access.is_disjoint();
    return kind == kRead &&
           (access.contiguous || access.pattern != nullptr || access.lowest == access.highest);
  }
};

class Deferred {
 public:
  void begin_launch(const Launch& launch) {
    variables_.resize(std::max(variables_.size(), launch.locals.size()));
  }

  /// At a barrier, and at the start of a block.
  void clear() { ++round_; }

  /// Notes a plain read of a variable that has only been read since the barrier. False, having done
  /// nothing, for any other access.
  bool add_early_read(const Wave& wave, const MemoryAccess& access, Stamp stamp) {
    Variable& variable = variables_[local_number(access.lowest)];
    if (variable.now.round != round_ || variable.now.is_surveyed ||
        variable.now.count == variable.notes.size() || !Note::can_stand_for(access, kRead)) {
      return false;
    }
    variable.turn_to(wave.index);
    variable.notes[variable.now.count++] = Note::of(access, kRead, stamp);
    return true;
  }

  /// Must see every other access to shared memory. False if it has to be checked now: it may
  /// conflict with another wave's, or read what the wave has written since `restraint`.
  bool add(const Wave& wave, const Op& op, const MemoryAccess& access, Layer kind, Stamp stamp,
           Tick restraint);

  /// The notes of a variable so far. They last until the next is added.
  std::span<const Note> take(const Region& region);

 private:
  /// A variable is cut into at most 64 equal parts, and this has a bit for each.
  using Parts = std::uint64_t;
  struct Reach {
    Parts touched = 0;
    Parts written = 0;
  };
  struct Line {
    std::uint64_t read = 0;
    std::uint64_t written = 0;
  };

  /// What is known of a variable since the barrier.
  struct Round {
    std::uint64_t round = 0;   ///< The rest is void unless this is the current one.
    int wave = 0;              ///< The last to touch it.
    std::size_t count = 0;     ///< Of the notes.
    std::size_t others = 0;    ///< So many are from before that wave's turn.
    bool is_surveyed = false;  ///< The next two are up to date. They are not needed before a write.
    Reach by_others = {};
    Reach by_all = {};
    Tick restraint = 0;       ///< That wave's.
    Parts loose = 0;          ///< Written since then.
    bool has_stamps = false;  ///< So the notes are not all that has happened.
    std::size_t mapped = 0;   ///< So many notes are in `Variable::lines`.
  };

  struct Variable {
    Round now;
    std::vector<Note> notes;  ///< They keep their size between rounds.
    std::vector<Line> lines;  ///< The others' bytes, where parts are too coarse.

    void turn_to(int wave) {
      if (now.wave == wave) return;
      now.wave = wave;
      now.others = now.count;
      now.by_others = now.by_all;
    }
    void survey(const Region& region);
    bool suits_others(const Wave& wave, const Op& op, const MemoryAccess& access);
  };

  std::vector<Variable> variables_;  ///< By their numbers.
  std::uint64_t round_ = 1;
};

}  // namespace wavecheck::emulator::race
