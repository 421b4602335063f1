#include "harness/emulator/checkers/race/stamping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace wavecheck::emulator::race {
namespace {

using std::uint64_t;

/// The widest cells that accesses do not split, given the OR of their addresses and sizes.
int cell_shift_for(uint64_t bits) {
  return std::countr_zero(bits | (uint64_t{1} << kMaxCellShift));
}

/// The cells of one page that an access covers. Each 2^lane_shift of them are the next lane's.
struct Run {
  Page& page;
  uint64_t address = 0;
  uint64_t count = 0;
  Stamp stamp = 0;
  uint64_t skipped = 0;  ///< The cells of the access that lie in earlier pages.
  int lane_shift = 0;

  [[nodiscard]] uint64_t first() const { return (address % kPageBytes) >> page.cell_shift; }
  [[nodiscard]] Stamp stamp_at(uint64_t cell) const {
    return stamp + static_cast<Stamp>((skipped + cell) >> lane_shift);
  }
};

/// One access's way through the shadow. Without `current` it is known to race with nothing.
struct Stamper {
  Shadow& shadow;
  Layer kind;
  Horizon horizon;
  Stamp stamp;
  uint64_t size;
  Order* order = nullptr;
  const Current* current = nullptr;
  bool is_broadcast = false;  ///< One lane stands for several that read its address.

  [[nodiscard]] bool watches_lanes() const {
    return kind == kRead && current != nullptr && horizon.restraint != kNever;
  }

  /// Whether `write` is another lane's, which the read may come before.
  [[nodiscard]] bool crosses_lanes(Stamp write, Stamp read) const {
    const Stamp other_lane = ((write ^ read) & (kMaxLanes - 1)) | static_cast<Stamp>(is_broadcast);
    return (static_cast<int>(horizon.is_loose(write)) & static_cast<int>(other_lane != 0)) != 0;
  }

  /// Of neighbouring lanes. If there are several, `size` is a power of two.
  void contiguous(uint64_t start, LaneMask lanes) const {
    const uint64_t end = start + (size * std::popcount(lanes));
    for (uint64_t at = start; at < end;) {
      Page& page = shadow.page(at, cell_shift_for(start | size));
      const int shift = page.cell_shift;
      const uint64_t stop = std::min(end, (at | (kPageBytes - 1)) + 1);
      const Run run = {page,
                       at,
                       (stop - at) >> shift,
                       stamp + first_lane(lanes),
                       (at - start) >> shift,
                       static_cast<int>(std::bit_width(size - 1)) - shift};
      if (current != nullptr && meets_rival(run)) [[unlikely]]
        judge(run);
      leave_stamps(run);
      at = stop;
    }
  }

  /// Lanes mostly stay in one page and meet nothing. Any other goes the way of a contiguous access.
  template <typename Address>
  void scattered(LaneMask lanes, const Address& address_of) const {
    while (lanes != 0) {
      const uint64_t address = address_of(first_lane(lanes));
      Page& page = shadow.page(address, cell_shift_for(address | size));
      const LaneMask left = stamp_quiet_lanes(page, address / kPageBytes, lanes, address_of);
      if (left != lanes) {
        lanes = left;
        continue;
      }
      const int lane = first_lane(lanes);
      Stamper alone = *this;
      if (kind == kWrite && current != nullptr) {
        const Stamp earlier = page.layers[kWrite][(address % kPageBytes) >> page.cell_shift];
        if (is_lower_lane(earlier, lane) && judge_lanes(*current, lane_of(earlier), lane)) {
          alone.stamp |= kExcused;
        }
      }
      alone.contiguous(address, lane_bit(lane));
      lanes &= lanes - 1;
    }
  }

  [[nodiscard]] bool is_lower_lane(Stamp earlier, int lane) const {
    return ((earlier ^ stamp) & ~kExcused) < lane;
  }

  /// Stops at the first lane that leaves the page or needs judging, and gives those that are left.
  template <typename Address>
  LaneMask stamp_quiet_lanes(Page& page, uint64_t number, LaneMask lanes,
                             const Address address_of) const {
    const Stamper self = *this;  // No store to a stamp can change a copy, so it stays in registers.
    Stamp* own = shadow.stamps(page, kind);
    std::array<const Stamp*, kLayers> rivals;  // NOLINT(*-member-init): as far as `rival_count`.
    int rival_count = 0;
    const unsigned layers = current != nullptr ? rivals_of(kind) & page.used & ~(1U << kind) : 0;
    for_each_lane(layers, [&](int layer) { rivals[rival_count++] = page.layers[layer].data(); });
    const int shift = page.cell_shift;
    const Stamp* writes =
        watches_lanes() && (page.used >> kWrite & 1) != 0 ? page.layers[kWrite].data() : nullptr;
    const auto stamp_cell = [&](uint64_t cell, int lane) {
      if (writes != nullptr && self.crosses_lanes(writes[cell], lane)) return false;
      for (int rival = 0; rival < rival_count; ++rival) {
        if (!self.horizon.orders(rivals[rival][cell])) return false;
      }
      const Stamp earlier = own[cell];
      if (earlier >= self.horizon.memory) {
        const bool ordered = self.horizon.orders(earlier);
        if (self.kind == kWrite && (!ordered || self.is_lower_lane(earlier, lane))) return false;
        if (!ordered) {
          if (self.kind == kNarrowWrite) return false;
          shadow.stamps(page, kind + kKinds)[cell] = self.stamp + lane;
          return true;
        }
      }
      own[cell] = self.stamp + lane;
      return true;
    };

    const uint64_t start = number * kPageBytes;
    const uint64_t cells = size >> shift;
    // The bits that are clear in the offset of every cell of the page.
    const uint64_t stray = ~(kPageBytes - (uint64_t{1} << shift));
    if (cells == 1) [[likely]] {
      for (; lanes != 0; lanes &= lanes - 1) {
        const uint64_t offset = address_of(first_lane(lanes)) - start;
        if ((offset & stray) != 0 || !stamp_cell(offset >> shift, first_lane(lanes))) break;
      }
      return lanes;
    }
    for (; lanes != 0; lanes &= lanes - 1) {
      const uint64_t offset = address_of(first_lane(lanes)) - start;
      if ((offset & stray) != 0 || offset + self.size > kPageBytes) break;
      for (uint64_t cell = 0; cell < cells; ++cell) {
        if (!stamp_cell((offset >> shift) + cell, first_lane(lanes))) return lanes;
      }
    }
    return lanes;
  }

  [[nodiscard]] bool meets_rival(const Run& run) const {
    Stamp unordered = 0;
    for (unsigned layers = rivals_of(kind) & run.page.used; layers != 0; layers &= layers - 1) {
      const Stamp* cells = run.page.layers[std::countr_zero(layers)].data() + run.first();
      for (uint64_t cell = 0; cell < run.count; ++cell) unordered |= horizon.unordered(cells[cell]);
    }
    if (watches_lanes() && (run.page.used >> kWrite & 1) != 0) {
      const Stamp* writes = run.page.layers[kWrite].data() + run.first();
      for (uint64_t cell = 0; cell < run.count; ++cell) {
        unordered |= static_cast<Stamp>(crosses_lanes(writes[cell], run.stamp_at(cell)));
      }
    }
    return unordered != 0;
  }

  [[gnu::noinline]] void judge(const Run& run) const {
    for (uint64_t cell = 0; cell < run.count; ++cell) {
      judge_cell(*order, *current, lane_of(run.stamp_at(cell)), run.page,
                 run.address + (cell << run.page.cell_shift));
    }
  }

  void leave_stamps(const Run run) const {
    const Horizon known = horizon;
    Stamp* cells = shadow.stamps(run.page, kind) + run.first();
    Stamp any_kept = 0;
    for (uint64_t cell = 0; cell < run.count; ++cell) {
      const Stamp kept = known.unordered(cells[cell]);
      cells[cell] = (cells[cell] & kept) | (run.stamp_at(cell) & ~kept);
      any_kept |= kept;
    }
    if (any_kept == 0) return;
    Stamp* latest = shadow.stamps(run.page, kind + kKinds) + run.first();
    for (uint64_t cell = 0; cell < run.count; ++cell) {
      const Stamp kept = known.unordered(cells[cell]);
      latest[cell] = (run.stamp_at(cell) & kept) | (latest[cell] & ~kept);
    }
  }
};

bool stores_one_value(const Wave& wave, const Op& op) {
  return op.code == Opcode::kStore &&
         std::ranges::all_of(op.parts, [&](const Part& part) { return wave[part.reg].uniform(); });
}

}  // namespace

void check_and_stamp(Shadow& shadow, Order& order, const Current& current) {
  const Wave& wave = current.wave;
  const MemoryAccess& access = current.access;
  Stamper stamper = {shadow,
                     current.kind,
                     order.horizon(wave.index, access.region->space),
                     order.stamp(wave.index, current.op.site),
                     access.size,
                     &order,
                     &current};
  if (current.is_excused()) stamper.stamp |= kExcused;
  if (access.lowest == access.highest &&
      (current.kind != kWrite || stores_one_value(wave, current.op))) {
    stamper.is_broadcast = !std::has_single_bit(access.lanes);
    if (stamper.is_broadcast && current.kind == kWrite) stamper.stamp |= kExcused;
    stamper.contiguous(access.lowest, lane_bit(first_lane(access.lanes)));
  } else if (access.contiguous && std::has_single_bit(access.size)) {
    stamper.contiguous(access.lowest, access.lanes);
  } else if (access.lowest == access.highest) {
    stamper.scattered(access.lanes, [address = access.lowest](int /*lane*/) { return address; });
  } else {
    stamper.scattered(access.lanes, [pointers = access.pointers->varying<uint64_t>(),
                                     displacement = access.displacement](int lane) {
      return pointers[lane] + displacement;
    });
  }
}

void stamp_note(Shadow& shadow, const Horizon& horizon, const Note& note) {
  const Stamper stamper = {shadow, note.kind, horizon, note.stamp, note.size};
  const int first = first_lane(note.lanes);
  if (note.pattern != nullptr) {
    stamper.scattered(note.lanes,
                      [&](int lane) { return note.lowest + note.pattern->offsets[lane]; });
  } else if (std::has_single_bit(note.size) || note.lanes == lane_bit(first)) {
    stamper.contiguous(note.lowest, note.lanes);
  } else {
    stamper.scattered(note.lanes,
                      [&](int lane) { return note.lowest + ((lane - first) * note.size); });
  }
}

}  // namespace wavecheck::emulator::race
