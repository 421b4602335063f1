// The shadows of all memory, global, shared and private, through the life of the device.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "harness/emulator/checkers/unset/allocation.hpp"
#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// The shadow of the bytes of one access.
struct AccessShadow {
  UnsetBytes* bytes = nullptr;            ///< Null for memory that is always set.
  UnsetAllocation* allocation = nullptr;  ///< Of global memory.
  std::uint64_t bias = 0;                 ///< From an address to its offset in `bytes`.
  std::uint64_t lane_stride = 0;          ///< Of private memory.
  LaneMask unset = 0;                     ///< The lanes that touch an unset bit.

  [[nodiscard]] std::uint64_t offset(const MemoryAccess& access, int lane) const {
    return access.address(lane) + bias + (lane_stride * lane);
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

  [[nodiscard]] AccessShadow open(const Wave& wave, const MemoryAccess& access);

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
  struct Recent {
    std::uint64_t serial = 0;
    UnsetAllocation* shadow = nullptr;
  };

  UnsetAllocation& of(const Region& region);
  UnsetAllocation& replace(const Region& region, bool fresh);
  UnsetBytes& frames_of(const Wave& wave);

  std::unordered_map<std::uint64_t, std::unique_ptr<UnsetAllocation>> allocations_;  ///< By serial.
  std::array<Recent, 16> recent_ = {};    ///< Of this turn.
  std::vector<UnsetAllocation*> opened_;  ///< In this launch.
  UnsetAllocation::Turn turn_ = 1;
  UnsetAllocation::Turn last_sampled_ = 0;
  UnsetAllocation::Turn trusted_from_ = 0;  ///< Shadows born earlier are out of date.
  std::optional<UnsetBytes> shared_;
  std::vector<Frames> frames_;  ///< For each `Wave::slot`.
  std::uint64_t block_ = 0;     ///< Counts the blocks that have run.
};

}  // namespace wavecheck::emulator
