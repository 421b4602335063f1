// Holds an access against the stamps that earlier ones left, and leaves its own.
#pragma once

#include <cstdint>

#include "harness/emulator/checkers/race/cached_lines.hpp"
#include "harness/emulator/checkers/race/deferred.hpp"
#include "harness/emulator/checkers/race/order.hpp"
#include "harness/emulator/checkers/race/shadow.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator::race {

/// The access that a wave is about to make.
struct Current {
  const Wave& wave;
  const Op& op;
  const MemoryAccess& access;
  Layer kind;
  const CachedLines& cached;

  /// A narrow atomic that the chip makes for the whole device.
  [[nodiscard]] bool is_excused() const {
    return kind == kNarrowWrite && op.code == Opcode::kAtomic &&
           !MemoryModel(*wave.launch->program.target).updates_have_scope;
  }
};

// The fast side, in stamping.cpp, sees at a glance that nothing conflicts.

/// Leaves the access's stamps. Throws if it races with one that left stamps before.
void check_and_stamp(Shadow& shadow, Order& order, const Current& current);

void stamp_note(Shadow& shadow, const Horizon& horizon, const Note& note);

// The slow side, in conflict.cpp, judges two accesses that may conflict, and reports.

/// Throws unless each access to the cell at `address` that races with `lane`'s by its kind is
/// ordered before it, or stored the same value. Throws too if a read may miss a write that is.
void judge_cell(Order& order, const Current& current, int lane, Page& page, std::uint64_t address);

/// Whether it is a store by which `lanes` change no bit of global or shared memory.
bool stores_what_is_there(const Wave& wave, const Op& op, const MemoryAccess& access,
                          LaneMask lanes);

/// Throws if two lanes of the store put different values at one address. True if they put the same.
bool judge_lanes(const Current& current, int earlier_lane, int lane);

}  // namespace wavecheck::emulator::race
