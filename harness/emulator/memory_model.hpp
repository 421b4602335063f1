// How a target's memory differs from what the language promises. The facts are those of LLVM's
// memory model for AMDGPU, and of the code that clang 19 emits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "harness/emulator/profile.hpp"

namespace wavecheck::emulator {

/// A wave goes on before its accesses are complete, and counts those that are not.
enum WaitCounter : std::uint8_t { kSharedCounter, kLoadCounter, kStoreCounter };
inline constexpr std::size_t kWaitCounters = 3;

/// For each counter, how many of the latest instructions a wait leaves incomplete.
using Waits = std::array<std::uint8_t, kWaitCounters>;
inline constexpr std::uint8_t kAnyCount = 0xff;
inline constexpr Waits kNoWaits = {kAnyCount, kAnyCount, kAnyCount};

struct MemoryModel {
  explicit constexpr MemoryModel(const Profile& target)
      : counts_stores_apart(target.generation >= 10),
        block_shares_cache(target.generation < 10),
        waits_at_barriers(target.generation >= 11),
        updates_have_scope(target.generation >= 12),
        line_bytes(target.matrix_core == MatrixCore::kCdna2 ? 64 : 128) {}

  /// `vmcnt` covers loads alone, and a fence for the block waits for stores.
  bool counts_stores_apart;
  /// A block's global accesses pass through one cache in order, so its fences emit nothing for
  /// them.
  bool block_shares_cache;
  /// The compiler waits for every counter before the builtin barrier.
  bool waits_at_barriers;
  /// Otherwise an atomic update is the same instruction for a block as for the device.
  bool updates_have_scope;
  std::uint64_t line_bytes;  ///< Of the cache that is nearest to a wave.
};

}  // namespace wavecheck::emulator
