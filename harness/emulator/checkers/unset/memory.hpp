// The shadows of all memory, global, shared and private, through the life of the device.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "harness/emulator/checkers/unset/allocation.hpp"
#include "harness/emulator/checkers/unset/borrowed.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// The shadow of the bytes of one access.
struct AccessShadow {
  UnsetBytes* bytes = nullptr;            ///< Null for memory that is always set, or is borrowed.
  UnsetAllocation* allocation = nullptr;  ///< Of global memory.
  std::uint64_t bias = 0;                 ///< From an address to its offset in `bytes`.
  std::uint64_t lane_stride = 0;          ///< Of private memory: whole lines.
  bool may_be_unset = false;              ///< If not, the access touches no unset bit.
  LaneMask unset = 0;                     ///< The lanes that do, once they have been found.
  bool is_unwritten = false;  ///< It is known that nothing was stored to any byte of theirs.

  [[nodiscard]] std::uint64_t offset(const MemoryAccess& access, int lane) const {
    return access.address(lane) + bias + (lane_stride * lane);
  }

  /// Calls `visit(word of the shadow, bits)` for the bytes of the access.
  template <typename Visit>
  [[gnu::always_inline]] void for_each_line(const MemoryAccess& access, const Visit& visit) const {
    if (!may_be_unset) return;
    const auto visit_line = [&, lines = &bytes->line(0)](std::uint64_t line, std::uint64_t bits) {
      visit(lines[line], bits);
    };
    if (lane_stride == 0) {
      access.for_each_line(bias, visit_line);
      return;
    }
    if (access.lowest == access.highest) {
      const std::uint64_t start = access.lowest + bias;
      emulator::for_each_line(start, start + access.size, [&](auto line, auto bits) {
        for_each_lane(access.lanes, [&, step = lane_stride / kLineBytes](int lane) {
          visit_line(line + (lane * step), bits);
        });
      });
      return;
    }
    for_each_lane(access.lanes, [&](int lane) {
      emulator::for_each_line(offset(access, lane), offset(access, lane) + access.size, visit_line);
    });
  }

  [[nodiscard, gnu::always_inline]] bool meets_unset(const MemoryAccess& access) const {
    std::uint64_t met = 0;
    for_each_line(access, [&](std::uint64_t line, std::uint64_t bits) { met |= line & bits; });
    return met != 0;
  }

  void find_unset_lanes(const MemoryAccess& access) {
    if (!meets_unset(access)) return;
    if (access.pattern != nullptr && lane_stride == 0 && access.size <= UnsetBytes::kFlagsAtOnce) {
      const std::uint64_t whole = (std::uint64_t{1} << access.size) - 1;
      const std::uint64_t start = access.lowest + bias;
      LaneMask found = 0;
      std::uint64_t torn = 0;
      for (int lane = last_lane(access.lanes); lane >= 0; --lane) {
        const std::uint64_t flags =
            bytes->flags_from(start + access.pattern->offsets[lane]) & whole;
        found = (2 * found) + (flags != 0 ? 1 : 0);
        torn |= (flags + 1) & (whole - 1);
      }
      unset = found & access.lanes;
      is_unwritten = torn == 0 && !bytes->has_origins();
      return;
    }
    for_each_lane(access.lanes, [&](int lane) {
      unset |= LaneMask{bytes->any(offset(access, lane), access.size)} << lane;
    });
  }

  /// Marks all that the access writes as set.
  [[gnu::always_inline]] void set(const MemoryAccess& access) const {
    for_each_line(access, [](std::uint64_t& line, std::uint64_t bits) { line &= ~bits; });
  }

  /// As `UnsetBytes::write`.
  void write(std::uint64_t at, std::uint64_t size, std::uint64_t bits, Origin origin) const {
    if (allocation != nullptr) allocation->expect_unset(at, size);
    bytes->write(at, size, bits, origin);
  }
};

/// Each function answers the observer's hook of the same name. An allocation that it was never told
/// of is set.
class UnsetMemory {
 public:
  void allocate(const Region& region);
  void describe(const Region& region);
  void free(const Region& region);
  void transfer_to(const Region& region, std::uint64_t offset, std::uint64_t size);
  void copied(const Region& to, std::uint64_t to_offset, const Region& from,
              std::uint64_t from_offset, std::uint64_t size);
  /// If it `skips_blocks`, nothing is known of any allocation afterwards.
  void begin_launch(const Launch& launch, bool skips_blocks);
  void begin_block();
  Resumption suspend_block();
  void end_launch();

  /// Makes this the memory of one thread, in the middle of a launch of `whole`'s.
  void borrow_from(UnsetMemory& whole) {
    const auto open = [&whole](const Region& region) -> auto& { return whole.opened(region); };
    borrowed_.emplace(open, whole.lending_, whole.turn_);
  }
  void give_back() { borrowed_.value().give_back(); }

  [[nodiscard]] AccessShadow open(const Wave& wave, const MemoryAccess& access);
  /// For an access whose registers are all set: marks what it writes as set too. False, having
  /// changed nothing, if it reads an unset bit.
  [[nodiscard]] bool keeps_set(const Wave& wave, const MemoryAccess& access) {
    if (access.region->space == Space::kShared) {
      Variable& variable = variables_[local_number(access.lowest)];
      return variable.set_in == version_ || keeps_shared_set(access, variable);
    }
    return keeps_set_elsewhere(wave, access);
  }
  /// Around an access that was opened, what stays set throughout the launch. None if it is not all
  /// there.
  [[nodiscard]] std::optional<Span> set_span(const Wave& wave, const MemoryAccess& access);

  /// The unset bits of 8 bytes of an allocation, as the device left them.
  [[nodiscard]] std::uint64_t unset_word(const Region& region, std::uint64_t offset) {
    return of(region).bytes().read(offset, UnsetBytes::kWord);
  }

  /// Whether global memory may hold an `Origin`.
  [[nodiscard]] bool holds_origins() const;

 private:
  struct Frames {
    std::optional<UnsetBytes> bytes;
    std::uint64_t block = 0;  ///< With `wave`, who had them last.
    int wave = 0;
  };
  struct Variable {
    std::uint64_t bias = 0;    ///< As `AccessShadow::bias`.
    std::uint64_t set_in = 0;  ///< The `version_` in which all of a shared one was seen to be set.
    std::uint32_t reads = 0;
  };
  struct Recent {
    std::uint64_t serial = 0;
    UnsetAllocation* shadow = nullptr;
  };

  UnsetAllocation& of(const Region& region);
  UnsetAllocation& replace(const Region& region, bool fresh);
  [[gnu::always_inline]] static bool pass_set(const MemoryAccess& access,
                                              const AccessShadow& shadow) {
    if (access.kind != AccessKind::kWrite) return !shadow.meets_unset(access);
    shadow.set(access);
    return true;
  }
  bool keeps_shared_set(const MemoryAccess& access, Variable& variable);
  bool keeps_set_elsewhere(const Wave& wave, const MemoryAccess& access);
  UnsetAllocation& opened(const Region& region);
  UnsetBytes& frames_of(const Wave& wave);

  std::unordered_map<std::uint64_t, std::unique_ptr<UnsetAllocation>> allocations_;  ///< By serial.
  std::array<Recent, 16> recent_ = {};    ///< Of this turn.
  std::vector<UnsetAllocation*> opened_;  ///< In this launch.
  UnsetAllocation::Turn turn_ = 1;
  UnsetAllocation::Turn last_sampled_ = 0;
  UnsetAllocation::Turn trusted_from_ = 0;  ///< Shadows born earlier are out of date.
  BorrowedShadows::Locks lending_;
  std::optional<BorrowedShadows> borrowed_;
  std::optional<UnsetBytes> shared_;
  std::vector<Variable> variables_;  ///< The launch's locals.
  std::uint64_t version_ = 1;        ///< It moves on whenever shared memory may get an unset bit.
  std::vector<Frames> frames_;       ///< For each `Wave::slot`.
  std::uint64_t block_ = 0;          ///< Counts the blocks that have run.
};

}  // namespace wavecheck::emulator
